//! Manifests, dumps and snapshots, from files, folders and standard input, as kubectl reads them.

mod interpret;
mod json;
mod piece;
mod reader;
mod schema;
mod yaml;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use reader::Reader;

use super::{Intake, inventory};
use crate::model::{Catalog, Object, Origin, Resource, Snapshot, Text, kinds, redact};

#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error("{file}:{line}: {cause}")]
    At { file: String, line: u64, cause: String },
    #[error("cannot read {file}: {cause}")]
    Unreadable { file: String, cause: io::Error },
    #[error("cannot read {0}: URLs are not fetched; pipe the file in, and name it as `-`")]
    Url(String),
    #[error("no Kubernetes objects in {files}{hint}")]
    Empty { files: String, hint: &'static str },
    #[error("{0} holds a snapshot, where manifests are expected")]
    Snapshot(String),
}

/// What some files hold, with namespaces as they were written.
#[derive(Default)]
pub struct Contents {
    pub objects: Vec<Arc<Object>>,
    pub snapshot: Option<Snapshot>,
    /// Files met in a folder that hold something other than Kubernetes objects.
    pub skipped: BTreeSet<String>,
}

impl Contents {
    /// `-` is standard input. Input without any object is an error, since it must not pass for a healthy cluster.
    pub fn read(intake: &Intake, paths: &[PathBuf], recursive: bool) -> Result<Contents, InputError> {
        let paths: &[PathBuf] = &paths.iter().flat_map(|path| split_at_commas(path)).collect::<Vec<PathBuf>>();
        let mut reader = Reader::new(intake);
        for path in paths {
            match path.to_str() {
                Some("-") => reader.read(io::stdin().lock(), "stdin", false)?,
                Some(url) if url.starts_with("http://") || url.starts_with("https://") => {
                    return Err(InputError::Url(redact::url(url)));
                }
                _ if path.is_dir() => read_folder(&mut reader, path, recursive)?,
                _ => read_file(&mut reader, path, false)?,
            }
        }
        let contents = reader.finish();
        if contents.objects.is_empty() && contents.snapshot.is_none() {
            let may_lie_deeper = !recursive && paths.iter().any(|path| path.is_dir());
            let hint = if may_lie_deeper { "; -R reads the folders within" } else { "" };
            return Err(InputError::Empty { files: names(paths), hint });
        }
        Ok(contents)
    }

    /// As [`Contents::read`], where a snapshot makes no sense.
    pub fn read_manifests(intake: &Intake, paths: &[PathBuf], recursive: bool) -> Result<Contents, InputError> {
        let contents = Contents::read(intake, paths, recursive)?;
        if contents.snapshot.is_some() { Err(InputError::Snapshot(names(paths))) } else { Ok(contents) }
    }

    /// Reads YAML or JSON that is already in memory. `name` stands for the file in errors and locations.
    pub fn parse(intake: &Intake, name: &str, text: &[u8]) -> Result<Contents, InputError> {
        let mut reader = Reader::new(intake);
        reader.read(text, name, false)?;
        Ok(reader.finish())
    }

    /// Of two objects with one name, the later stays. A snapshot keeps its own coverage, whatever `complete` says.
    pub fn into_snapshot(self, default_namespace: &str, complete: bool) -> Snapshot {
        let mut snapshot = self.snapshot.unwrap_or_else(|| {
            let mut snapshot = Snapshot::default();
            snapshot.catalog = Arc::new(Catalog::builtin());
            snapshot.coverage.origin = if complete { Origin::CompleteFiles } else { Origin::Files };
            snapshot
        });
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

fn read_file(reader: &mut Reader<'_>, path: &Path, in_folder: bool) -> Result<(), InputError> {
    let file = fs::File::open(path).map_err(|cause| unreadable(path, cause))?;
    reader.read(file, &path.to_string_lossy(), in_folder)
}

fn read_folder(reader: &mut Reader<'_>, folder: &Path, recursive: bool) -> Result<(), InputError> {
    let entries = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = entries.map_err(|cause| unreadable(folder, cause))?;
    paths.sort();
    for path in paths {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        // macOS writes a binary `._NAME` beside each file that it archives.
        let is_sidecar = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._"));
        if path.is_dir() {
            // Links to folders are not followed, since they can form a loop.
            if recursive && !path.is_symlink() {
                read_folder(reader, &path, recursive)?;
            }
        } else if ["json", "yaml", "yml"].iter().any(|known| extension == *known) && !is_sidecar {
            read_file(reader, &path, true)?;
        }
    }
    Ok(())
}

fn unreadable(path: &Path, cause: io::Error) -> InputError {
    InputError::Unreadable { file: path.display().to_string(), cause }
}

fn names(paths: &[PathBuf]) -> String {
    let name = |path: &PathBuf| if path.as_os_str() == "-" { "stdin".into() } else { path.display().to_string() };
    paths.iter().map(name).collect::<Vec<_>>().join(", ")
}
