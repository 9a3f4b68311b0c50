//! Keeps one copy of what repeats in thousands of objects.

use std::sync::{Arc, Mutex, PoisonError};

use crate::model::malformed::Malformed;
use crate::model::{FastMap, FastSet, Labels, Metadata, Text};

/// Objects that are alike come one after another, so a small pool serves. The bound matters in a process that runs for
/// months.
const MOST_ENTRIES: usize = 2_000;

#[derive(Default)]
pub struct Pool {
    names: Mutex<FastSet<Text>>,
    /// By their JSON text.
    labels: Mutex<FastMap<String, Arc<Labels>>>,
}

impl Pool {
    /// For a kind, a namespace, a manager or an owner.
    pub fn name(&self, name: &str) -> Text {
        if name.len() <= Text::SHORT {
            return name.into();
        }
        let mut names = self.names.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = names.get(name) {
            return known.clone();
        }
        if names.len() >= MOST_ENTRIES {
            names.clear();
        }
        let name = Text::from(name);
        names.insert(name.clone());
        name
    }

    pub fn labels(&self, metadata: &Metadata<'_>) -> Result<Arc<Labels>, Malformed> {
        let written = metadata.labels_as_written();
        // The lock is not held while the text is parsed, since several threads read a large file.
        if let Some(known) = self.labels.lock().unwrap_or_else(PoisonError::into_inner).get(written) {
            return Ok(Arc::clone(known));
        }
        let labels = Arc::new(metadata.labels()?);
        let mut all = self.labels.lock().unwrap_or_else(PoisonError::into_inner);
        if all.len() >= MOST_ENTRIES {
            all.clear();
        }
        all.insert(written.to_owned(), Arc::clone(&labels));
        Ok(labels)
    }
}
