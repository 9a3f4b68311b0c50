//! The journals' files. A run holds a lock on its own, which is how others tell a live run from a killed one.

use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, Read, Write as _};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use etcetera::BaseStrategy;
use serde_json::Value;

use super::{Header, Record, Run};
use crate::model::{API_VERSION, Json};

const EXTENSION: &str = "jsonl";

#[derive(Clone)]
pub struct Store {
    folder: PathBuf,
}

#[derive(Default)]
pub struct Listing {
    /// Oldest first.
    pub runs: Vec<Run>,
    /// The id of each journal that cannot be read, and why.
    pub unreadable: Vec<(String, String)>,
}

impl Store {
    pub fn at(folder: impl Into<PathBuf>) -> Store {
        Store { folder: folder.into() }
    }

    /// `$XDG_STATE_HOME/extguard`, or the platform's place for such data.
    pub fn of_user() -> Result<Store> {
        let home = match std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute()) {
            Some(home) => home,
            None => {
                let base = etcetera::choose_base_strategy().context("no place for the journal: set XDG_STATE_HOME")?;
                base.state_dir().unwrap_or_else(|| base.data_dir())
            }
        };
        Ok(Store::at(home.join("extguard")))
    }

    pub fn list(&self) -> Result<Listing> {
        let files = match std::fs::read_dir(&self.folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Listing::default()),
            files => files.with_context(|| format!("reading the journals in {}", self.folder.display()))?,
        };
        let mut listing = Listing::default();
        let paths = files.flatten().map(|file| file.path());
        for path in paths.filter(|path| path.extension().is_some_and(|each| each == EXTENSION)) {
            match read(&path) {
                Ok(run) => listing.runs.extend(run),
                Err(error) => {
                    let id = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
                    listing.unreadable.push((id, format!("{}: {error:#}", path.display())));
                }
            }
        }
        listing.runs.sort_by_key(|run| run.header.started);
        listing.unreadable.sort();
        Ok(listing)
    }

    /// Starts a journal. Should the id be taken, the header gets another.
    pub fn create(&self, header: &mut Header) -> Result<Journal> {
        self.try_create(header).with_context(|| format!("writing a journal in {}", self.folder.display()))
    }

    fn try_create(&self, header: &mut Header) -> io::Result<Journal> {
        let (mut folder, mut options) = (DirBuilder::new(), OpenOptions::new());
        #[cfg(unix)]
        {
            std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        folder.recursive(true).create(&self.folder)?;
        let file = loop {
            match options.append(true).create_new(true).open(self.path(&header.id)) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => header.id.push('0'),
                file => break file?,
            }
        };
        // Some network file systems have no locks. The run then looks interrupted while it lasts.
        let _ = file.lock();
        let mut journal = Journal { file, torn: false };
        journal.append(&Record::Run(header.clone()))?;
        #[cfg(unix)]
        File::open(&self.folder)?.sync_all()?;
        Ok(journal)
    }

    /// Adds to the journal of a run that has ended.
    pub fn amend(&self, id: &str, records: &[Record]) -> Result<()> {
        let amend = || -> io::Result<()> {
            let mut file = OpenOptions::new().read(true).write(true).open(self.path(id))?;
            let _ = file.lock();
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            let whole = whole_lines(&bytes).len() as u64;
            file.set_len(whole)?;
            io::Seek::seek(&mut file, io::SeekFrom::Start(whole))?;
            let mut journal = Journal { file, torn: false };
            records.iter().try_for_each(|record| journal.append(record))
        };
        amend().with_context(|| format!("writing to the journal {}", self.path(id).display()))
    }

    fn path(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.{EXTENSION}"))
    }
}

pub struct Journal {
    file: File,
    /// A line after a half-written one would make both unreadable.
    torn: bool,
}

impl Journal {
    /// Returns once the record is on disk.
    pub fn append(&mut self, record: &Record) -> io::Result<()> {
        if self.torn {
            return Err(io::Error::other("an earlier record could not be written"));
        }
        let line = serde_json::to_string(record)? + "\n";
        self.torn = true;
        self.file.write_all(line.as_bytes())?;
        self.torn = false;
        self.file.sync_data()
    }
}

/// Without a torn last line, on which nothing was ever done.
fn whole_lines(bytes: &[u8]) -> &[u8] {
    bytes.iter().rposition(|byte| *byte == b'\n').and_then(|end| bytes.get(..=end)).unwrap_or_default()
}

/// `None` for a journal whose first line never reached the disk.
fn read(path: &Path) -> Result<Option<Run>> {
    let mut file = File::open(path)?;
    let running = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let mut lines = whole_lines(&bytes).split_inclusive(|byte| *byte == b'\n');
    let Some(first) = lines.next() else { return Ok(None) };
    let first: Value = serde_json::from_slice(first).context("line 1 is damaged")?;
    if first.text("apiVersion") != Some(API_VERSION) {
        bail!("this version of extguard reads journals of {API_VERSION}, not {}", first.at("apiVersion"));
    }
    let Ok(Record::Run(header)) = serde_json::from_value(first) else { bail!("line 1 is damaged") };
    // The file's name is what `amend` goes by, and it cannot lead out of the folder.
    let id = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let mut run = Run::new(Header { id, ..header });
    for (number, line) in (2..).zip(lines) {
        run.add(serde_json::from_slice(line).ok().with_context(|| format!("line {number} is damaged"))?);
    }
    run.running = running && run.ending.is_none();
    Ok(Some(run))
}
