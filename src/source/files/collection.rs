//! Gathers files, folders, archives and builds, and decides what becomes of the files that gave no objects.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::exclusions::Exclusions;
use super::kustomization::{self, Kustomization};
use super::reader::{FileContents, Reader, Role, Verdict};
use super::{Contents, InputError, archive, folder, kustomize, piece, reader};
use crate::model::malformed::Fault;
use crate::model::{Gap, Location};
use crate::source::Intake;

const LARGEST_KUSTOMIZATION: u64 = 16 << 20;

pub struct Collection<'a> {
    reader: Reader<'a>,
    exclusions: Exclusions,
    /// They are held to the end, since a kustomization can come after the patch that it names.
    files: Vec<ReadFile>,
    kustomizations: Vec<Kustomization>,
    contents: Contents,
}

struct ReadFile {
    name: String,
    /// Normalised. Only a file that was found in a folder or an archive is subject to kustomizations.
    path: PathBuf,
    role: Role,
    contents: FileContents,
}

impl<'a> Collection<'a> {
    pub fn new(intake: &'a Intake, exclusions: Exclusions) -> Collection<'a> {
        let (files, kustomizations, contents) = Default::default();
        Collection { reader: Reader::new(intake), exclusions, files, kustomizations, contents }
    }

    /// A file or an archive that the user named, so that any fault in it is an error.
    pub fn add_named(&mut self, input: impl Read, name: &str) -> Result<(), InputError> {
        let unreadable = |cause| InputError::Unreadable { file: name.to_owned(), cause };
        let input = piece::decompressed(input).map_err(unreadable)?;
        let (start, input) = piece::peek(input, archive::HEADER).map_err(unreadable)?;
        if archive::starts(&start) {
            return archive::read(input, |path, content| {
                if folder::may_hold_manifests(path) && !self.exclusions.covers(path) {
                    self.add_found(content, &Path::new(name).join(path));
                }
            })
            .map_err(unreadable);
        }
        let mut contents = self.reader.read(input, name, Role::Named);
        if let Some(Fault { line, mut cause }) = contents.fault.take() {
            if kustomization::has_its_name(Path::new(name)) {
                cause += &format!("; to build a kustomization, run {}", kustomization::command(Path::new(name)));
            }
            return Err(InputError::At { file: name.to_owned(), line, cause });
        }
        self.keep(Path::new(name), Role::Named, contents);
        Ok(())
    }

    pub fn add_folder(&mut self, path: &Path, recursive: bool) -> Result<(), InputError> {
        let listing =
            folder::list(path, recursive, &self.exclusions).map_err(|cause| InputError::unreadable(path, cause))?;
        for file in &listing.files {
            match open_regular(file).and_then(piece::decompressed) {
                Ok(input) => self.add_found(input, file),
                Err(error) => self.add_gap(file, error.to_string()),
            }
        }
        for failure in listing.failures {
            self.add_gap(path, failure);
        }
        self.contents.ignored.extend(listing.ignored.iter().map(|path| path.display().to_string()));
        self.contents.not_entered.extend(listing.not_entered.iter().map(|path| path.display().to_string()));
        Ok(())
    }

    pub fn add_build(&mut self, folder: &Path, timeout: Duration) -> Result<(), InputError> {
        let failure = |cause: String| InputError::Build { folder: folder.display().to_string(), cause };
        let Some(file) = kustomization::file_in(folder) else {
            return Err(failure("it is not a folder with a kustomization.yaml".into()));
        };
        let manifests = kustomize::build(folder, timeout).map_err(failure)?;
        let name = format!("the build of {}", folder.display());
        let mut contents = self.reader.read(manifests.as_slice(), &name, Role::Built);
        // The lines of the build are in no file that anyone could open.
        let location = Location { file: file.display().to_string().into(), line: 1 };
        for object in &mut contents.objects {
            Arc::make_mut(object).location = Some(location.clone());
        }
        self.files.push(ReadFile { name, path: PathBuf::new(), role: Role::Built, contents });
        Ok(())
    }

    fn add_found(&mut self, mut input: impl Read, path: &Path) {
        let mut start = Vec::new();
        if kustomization::has_its_name(path) {
            if let Err(error) = input.by_ref().take(LARGEST_KUSTOMIZATION).read_to_end(&mut start) {
                return self.add_gap(path, error.to_string());
            }
            match reader::first_document(&start).map(|document| Kustomization::of(path, &document)) {
                Ok(Some(kustomization)) => return self.kustomizations.push(kustomization),
                Ok(None) => {}
                Err(Fault { line, cause }) => return self.add_gap(path, format!("line {line}: {cause}")),
            }
        }
        let contents = self.reader.read(start.as_slice().chain(input), &path.to_string_lossy(), Role::Found);
        self.keep(path, Role::Found, contents);
    }

    fn keep(&mut self, path: &Path, role: Role, contents: FileContents) {
        let name = path.display().to_string();
        self.files.push(ReadFile { name, path: kustomization::normalised(path), role, contents });
    }

    fn add_gap(&mut self, path: &Path, reason: String) {
        self.contents.gaps.insert(Gap { resource: path.display().to_string(), reason });
    }

    pub fn finish(self) -> Result<Contents, InputError> {
        let Collection { mut files, kustomizations, mut contents, exclusions, .. } = self;
        let ingredients = kustomization::ingredients(&kustomizations);
        files.retain(|file| file.role != Role::Found || !ingredients.contains(file.path.as_path()));

        let read: HashSet<&Path> = files.iter().map(|file| file.path.as_path()).collect();
        let with_objects = files.iter().filter(|file| file.role == Role::Found && !file.contents.objects.is_empty());
        let manifests: Vec<&Path> = with_objects.map(|file| file.path.as_path()).collect();
        let is_accounted_for = |path: &Path| read.contains(path) || exclusions.matches(path);
        contents.gaps.extend(kustomization::gaps(&kustomizations, &manifests, is_accounted_for));

        for ReadFile { name, role, contents: file, .. } in files {
            match file.verdict(&name, role) {
                Verdict::Read => {}
                Verdict::HasOtherContent => drop(contents.skipped.insert(name.clone())),
                Verdict::Template => {
                    contents.skipped.insert(name);
                    continue;
                }
                Verdict::Gap(reason) => drop(contents.gaps.insert(Gap { resource: name.clone(), reason })),
            }
            contents.objects.extend(file.objects);
            if let Some((snapshot, line)) = file.snapshot
                && contents.snapshot.replace(*snapshot).is_some()
            {
                return Err(InputError::At { file: name, line, cause: reader::SECOND_SNAPSHOT.into() });
            }
        }
        Ok(contents)
    }
}

/// Opening a pipe would wait for a writer.
fn open_regular(path: &Path) -> io::Result<File> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    File::open(path)
}
