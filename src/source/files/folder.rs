//! Finds the files of a folder that may hold manifests.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use ignore::WalkBuilder;

use super::exclusions::Exclusions;
use super::{dumps, kustomization};

#[derive(Default)]
pub struct Listing {
    /// In the order of their names.
    pub files: Vec<PathBuf>,
    /// The files and folders that `.gitignore` leaves out.
    pub ignored: Vec<PathBuf>,
    /// The folders within that were not entered: all of them without `-R`, and links, which can form a loop.
    pub not_entered: Vec<PathBuf>,
    /// Why some folders within could not be listed.
    pub failures: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Gitignore {
    Honour,
    Disregard,
}

pub fn list(folder: &Path, recursive: bool, exclusions: &Exclusions) -> io::Result<Listing> {
    // The walk would report this as one failure among others, but the user named this folder.
    fs::read_dir(folder)?;
    if dumps::is_dump(folder) {
        return Ok(walk(folder, true, exclusions, Gitignore::Disregard));
    }
    let listing = walk(folder, recursive, exclusions, Gitignore::Honour);
    // Someone who names a folder of which git ignores everything, such as that of rendered charts, means those files.
    if listing.files.is_empty() && !listing.ignored.is_empty() {
        return Ok(walk(folder, recursive, exclusions, Gitignore::Disregard));
    }
    Ok(listing)
}

/// Goes by the name alone.
pub fn may_hold_manifests(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    // macOS writes a binary `._NAME` beside each file that it archives.
    let is_sidecar = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._"));
    let has_known_extension = ["json", "yaml", "yml"].iter().any(|known| extension == *known);
    (has_known_extension || kustomization::has_its_name(path)) && !is_sidecar
}

fn walk(folder: &Path, recursive: bool, exclusions: &Exclusions, gitignore: Gitignore) -> Listing {
    let is_wanted = {
        let exclusions = exclusions.clone();
        move |path: &Path| !path.ends_with(".git") && !exclusions.matches(path)
    };
    let filter = is_wanted.clone();
    let mut builder = WalkBuilder::new(folder);
    builder
        .standard_filters(false)
        .git_ignore(gitignore == Gitignore::Honour)
        .parents(gitignore == Gitignore::Honour)
        // In a repository, the files above its root do not count. An export has no root, and they all do.
        .require_git(is_in_repository(folder))
        .max_depth(if recursive { None } else { Some(1) })
        .sort_by_file_name(Ord::cmp)
        .filter_entry(move |entry| filter(entry.path()));

    let mut listing = Listing::default();
    let mut entered = Vec::new();
    let mut met = HashSet::new();
    for entry in builder.build() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                // The other errors are about lines of a `.gitignore`, which git passes over too.
                if error.io_error().is_some() {
                    listing.failures.push(error.to_string());
                }
                continue;
            }
        };
        let is_entered = entry.depth() == 0 || (recursive && !entry.path_is_symlink());
        let path = entry.into_path();
        met.insert(path.clone());
        if !path.is_dir() {
            if may_hold_manifests(&path) {
                listing.files.push(path);
            }
        } else if is_entered {
            entered.push(path);
        } else {
            listing.not_entered.push(path);
        }
    }

    // The walk does not say what it has left out, and a file must not go unread in silence.
    for entry in entered.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten() {
        let path = entry.path();
        if !met.contains(&path) && is_wanted(&path) && (may_hold_manifests(&path) || (recursive && path.is_dir())) {
            listing.ignored.push(path);
        }
    }
    listing
}

fn is_in_repository(folder: &Path) -> bool {
    folder.canonicalize().is_ok_and(|folder| folder.ancestors().any(|each| each.join(".git").exists()))
}
