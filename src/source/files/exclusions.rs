//! The patterns of `--exclude`.

use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::InputError;

#[derive(Clone)]
pub struct Exclusions(GlobSet);

impl Exclusions {
    /// A pattern matches the end of a path, so it can be written from the working folder or from the one that is read.
    pub fn new(patterns: &[String]) -> Result<Exclusions, InputError> {
        let mut set = GlobSetBuilder::new();
        for pattern in patterns {
            let tail = pattern.trim_start_matches("./").trim_matches('/');
            let glob = GlobBuilder::new(&format!("**/{tail}")).literal_separator(true).build();
            set.add(glob.map_err(|error| InputError::Pattern(format!("{pattern}: {}", error.kind())))?);
        }
        set.build().map(Exclusions).map_err(|error| InputError::Pattern(error.to_string()))
    }

    pub fn matches(&self, path: &Path) -> bool {
        self.0.is_match(path)
    }

    /// Whether a pattern matches the path or one of the folders that lead to it.
    pub fn covers(&self, path: &Path) -> bool {
        path.ancestors().any(|each| !each.as_os_str().is_empty() && self.matches(each))
    }
}
