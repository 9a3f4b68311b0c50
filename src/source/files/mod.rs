//! Manifests, dumps and snapshots, from files, folders, archives, kustomizations and standard input.

mod archive;
mod collection;
mod dumps;
mod encoding;
mod exclusions;
mod folder;
mod interpret;
mod json;
mod kustomization;
mod kustomize;
mod notes;
mod piece;
mod reader;
mod schema;
mod yaml;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use collection::Collection;
pub use encoding::read_text;
use exclusions::Exclusions;

use super::{Intake, inventory};
use crate::model::{Catalog, Gap, Object, Origin, Resource, Snapshot, Text, kinds, prose, redact};

#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error("{file}:{line}: {cause}")]
    At { file: String, line: u64, cause: String },
    #[error("cannot read {file}: {cause}")]
    Unreadable { file: String, cause: io::Error },
    #[error("cannot read {0}: URLs are not fetched; pipe the file in, and name it as `-`")]
    Url(String),
    #[error("cannot build {folder}: {cause}")]
    Build { folder: String, cause: String },
    #[error("--exclude {0}")]
    Pattern(String),
    #[error("no Kubernetes objects in {files}{hint}")]
    Empty { files: String, hint: String },
    #[error("{0} holds a snapshot, where manifests are expected")]
    Snapshot(String),
}

impl InputError {
    fn unreadable(path: &Path, cause: io::Error) -> InputError {
        InputError::Unreadable { file: path.display().to_string(), cause }
    }
}

/// What to read.
#[derive(Default)]
pub struct Inputs {
    /// Files, folders and archives. `-` is standard input.
    pub paths: Vec<PathBuf>,
    /// Folders to build with `kubectl kustomize`.
    pub kustomizations: Vec<PathBuf>,
    pub recursive: bool,
    /// Patterns for what to leave out of folders and archives.
    pub exclude: Vec<String>,
    /// What standard input is called in errors and locations.
    pub stdin_name: Option<String>,
    /// For each build.
    pub timeout: Duration,
}

impl Inputs {
    /// Whether the path is a folder that `kubectl kustomize` builds.
    pub fn is_kustomization(path: &Path) -> bool {
        kustomization::file_in(path).is_some()
    }

    fn stdin_name(&self) -> &str {
        self.stdin_name.as_deref().unwrap_or("stdin")
    }

    fn names(&self) -> String {
        let mut names = Vec::new();
        for path in self.paths.iter().chain(&self.kustomizations) {
            names.push(if path.as_os_str() == "-" { self.stdin_name().into() } else { path.display().to_string() });
        }
        names.join(", ")
    }
}

/// What some files hold, with namespaces as they were written.
#[derive(Default)]
pub struct Contents {
    pub objects: Vec<Arc<Object>>,
    pub snapshot: Option<Snapshot>,
    /// Files in folders that should have given objects and did not, and kustomizations that were not built.
    pub gaps: BTreeSet<Gap>,
    /// Files in folders that hold something other than Kubernetes objects.
    skipped: BTreeSet<String>,
    /// What `.gitignore` leaves out.
    ignored: BTreeSet<String>,
    /// Folders within those that were named.
    not_entered: BTreeSet<String>,
}

impl Contents {
    /// Input without any object is an error, since it must not pass for a healthy cluster.
    pub fn read(intake: &Intake, inputs: &Inputs) -> Result<Contents, InputError> {
        let mut collection = Collection::new(intake, Exclusions::new(&inputs.exclude)?);
        for path in inputs.paths.iter().flat_map(|path| split_at_commas(path)) {
            match path.to_str() {
                Some("-") => collection.add_named(io::stdin().lock(), inputs.stdin_name())?,
                Some(url) if url.starts_with("http://") || url.starts_with("https://") => {
                    return Err(InputError::Url(redact::url(url)));
                }
                _ if path.is_dir() => collection.add_folder(&path, inputs.recursive)?,
                _ => {
                    let file = fs::File::open(&path).map_err(|cause| InputError::unreadable(&path, cause))?;
                    collection.add_named(file, &path.to_string_lossy())?;
                }
            }
        }
        for folder in &inputs.kustomizations {
            if let Some(url) = folder.to_str().filter(|text| text.contains("://")) {
                return Err(InputError::Url(redact::url(url)));
            }
            collection.add_build(folder, inputs.timeout)?;
        }
        let contents = collection.finish()?;
        if contents.objects.is_empty() && contents.snapshot.is_none() {
            return Err(InputError::Empty { files: inputs.names(), hint: contents.why_empty(inputs) });
        }
        Ok(contents)
    }

    fn why_empty(&self, inputs: &Inputs) -> String {
        let mut hint = String::new();
        if !inputs.recursive && !self.not_entered.is_empty() {
            hint += "; -R reads the folders within";
        }
        for line in prose::gaps(&self.gaps).into_iter().take(3).chain(self.notes_on_files(3)) {
            hint += &format!("\n{line}");
        }
        hint
    }

    /// As [`Contents::read`], where a snapshot makes no sense.
    pub fn read_manifests(intake: &Intake, inputs: &Inputs) -> Result<Contents, InputError> {
        let contents = Contents::read(intake, inputs)?;
        if contents.snapshot.is_some() { Err(InputError::Snapshot(inputs.names())) } else { Ok(contents) }
    }

    /// Reads YAML or JSON that is already in memory. `name` stands for the file in errors and locations.
    pub fn parse(intake: &Intake, name: &str, text: &[u8]) -> Result<Contents, InputError> {
        let mut collection = Collection::new(intake, Exclusions::new(&[])?);
        collection.add_named(text, name)?;
        collection.finish()
    }

    /// Of two objects with one name, the later stays. A snapshot keeps its own coverage, whatever `complete` says.
    pub fn into_snapshot(self, default_namespace: &str, complete: bool) -> Snapshot {
        // What seems to be missing may be in a file that could not be read.
        let complete = complete && self.gaps.is_empty();
        let mut snapshot = self.snapshot.unwrap_or_else(|| {
            let mut snapshot = Snapshot::default();
            snapshot.catalog = Arc::new(Catalog::builtin());
            snapshot.coverage.origin = if complete { Origin::CompleteFiles } else { Origin::Files };
            snapshot
        });
        snapshot.coverage.record_unread_files(&self.gaps);
        for object in settle(self.objects, Arc::make_mut(&mut snapshot.catalog), default_namespace) {
            snapshot.coverage.gaps.extend(inventory::gap(&object));
            snapshot.insert(object);
        }
        snapshot
    }
}

/// Adds the objects' kinds to the catalog, and gives each object the namespace that the server would.
pub fn settle(mut objects: Vec<Arc<Object>>, catalog: &mut Catalog, default_namespace: &str) -> Vec<Arc<Object>> {
    let definitions = objects.iter().filter(|object| object.id.is(&kinds::CRD));
    for mut resource in definitions.filter_map(|definition| Resource::defined_by(definition)) {
        resource.verbs = catalog.get(&resource.kind).map(|known| known.verbs.clone()).unwrap_or_default();
        catalog.insert(resource);
    }
    // One object with a namespace shows that its kind is namespaced; one without shows nothing.
    for has_namespace in [true, false] {
        for object in objects.iter().filter(|object| object.id.namespace.is_empty() != has_namespace) {
            if catalog.get(&object.id.group_kind()).is_none() {
                catalog.insert(Resource::guessed_from(object));
            }
        }
    }
    let default_namespace = Text::from(default_namespace);
    for object in &mut objects {
        let namespaced = catalog.get(&object.id.group_kind()).is_some_and(|resource| resource.namespaced);
        if namespaced == object.id.namespace.is_empty() {
            Arc::make_mut(object).id.namespace = if namespaced { default_namespace.clone() } else { Text::EMPTY };
        }
    }
    objects
}

/// As kubectl takes `-f a.yaml,b.yaml`, unless a file has that very name.
fn split_at_commas(path: &Path) -> Vec<PathBuf> {
    match path.to_str().filter(|text| !path.exists() && text.split(',').all(|part| !matches!(part, "" | "-"))) {
        Some(text) => text.split(',').map(PathBuf::from).collect(),
        None => vec![path.to_owned()],
    }
}
