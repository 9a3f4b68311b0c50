//! The session: what the flags said to read, opened once and read as often as a command likes.

mod connection;
mod contexts;
mod flags;
mod progress;
mod release;

use std::sync::Arc;

use anyhow::{Context as _, Result, bail};
use jiff::Timestamp;
use serde::Serialize;

pub use contexts::Contexts;
pub use flags::{GlobalArgs, InputArgs, split_off_kustomizations};
pub use progress::{ContextsBar, ReadingBar};

use super::terminal;
use crate::api::questions::Questions;
use crate::model::prose::age;
use crate::model::{ObjectRef, Origin, Snapshot, Text, View};
use crate::packs::Packs;
use crate::render::{self, Format, printable};
use crate::rules::Options;
use crate::source::{self, Base, Cluster, Connection, Contents, Intake, Scope, Source};
use crate::workflows::{Environment, while_reading};

pub struct Session {
    pub packs: Arc<Packs>,
    /// Reads and analyses as the session does, without the progress bar.
    pub source: Source,
    /// What was said on stderr about the files.
    pub notes: Vec<String>,
    connection: Option<Connection>,
    global: GlobalArgs,
    /// Others run beside it, and one bar stands for all of them.
    is_one_of_many: bool,
}

impl Session {
    /// Files are read here, once. Only `--without` makes it contact a cluster before the first read.
    pub async fn open(global: &GlobalArgs, input: &InputArgs) -> Result<Session> {
        global.start_logging();
        if input.files.iter().chain(&input.with).filter(|path| path.as_os_str() == "-").count() > 1 {
            bail!("standard input can be read only once, and `-` is given twice");
        }
        let mut global = global.clone();
        global.namespace.take_if(|name| name.is_empty());
        let packs = Arc::new(global.load_packs()?);
        let intake = Arc::new(Intake::new(Arc::clone(&packs)));
        let overlay = read_overlay(&intake, input, &global)?;
        let mut notes = Vec::new();

        let mut namespaces: Vec<Text> = global.namespace.iter().map(Text::from).collect();
        let mut connection = None;
        let base = if input.demo {
            Base::Stored(Box::new(Contents::parse(&intake, "demo", source::DEMO)?.into_snapshot("default", false)))
        } else if !input.names_files() {
            let opened = Connection::open(&global.connection.options(), global.timeout).await?;
            let cluster = connection.insert(opened).cluster().clone();
            namespaces.push(cluster.default_namespace().into());
            Base::Live(cluster)
        } else {
            namespaces.extend(global.connection.options().context_namespace().map(Text::from));
            let contents = Contents::read(&intake, &input.inputs(&input.files, &input.kustomizations, &global))?;
            let namespace = namespaces.first().map_or("default", Text::as_str);
            notes = contents.notes(&packs, namespace, global.names_in_notes());
            notes.extend(contents.snapshot.as_ref().and_then(note_on_age));
            if input.complete && !contents.gaps.is_empty() {
                notes.push("--complete does not count, since some files could not be read.".into());
            }
            Base::Stored(Box::new(contents.into_snapshot(namespace, input.complete)))
        };
        namespaces.dedup();
        let namespace = namespaces.first().map_or("default", Text::as_str);
        notes.extend(overlay.notes(&packs, namespace, global.names_in_notes()));
        notes.iter().for_each(terminal::note);
        let without = named_in(&base, &input.without, namespace).await?;
        let mut source = Source::new(base, intake, global.timeout);
        source.without = without;
        source.overlay_gaps = overlay.gaps;
        (source.overlay, source.namespaces) = (overlay.objects, namespaces);
        source.release = input.release.as_ref().map(|it| it.owner(&packs, source.default_namespace())).transpose()?;
        Ok(Session { packs, source, notes, connection, global, is_one_of_many: false })
    }

    pub fn global(&self) -> &GlobalArgs {
        &self.global
    }

    /// The flag `-n`.
    pub fn namespace(&self) -> Option<&str> {
        self.global.namespace.as_deref()
    }

    /// The flag, then the context's namespace, then `default`.
    pub fn default_namespace(&self) -> &str {
        self.source.default_namespace()
    }

    /// `None` for files and the demo.
    pub fn cluster(&self) -> Option<&Cluster> {
        self.source.cluster()
    }

    /// For those who write, watch or forward a port. `None` for files and the demo.
    pub fn connection(&self) -> Option<&Connection> {
        self.connection.as_ref()
    }

    pub async fn read(&self, scope: Scope) -> Result<Snapshot> {
        Ok(self.with_progress(self.source.read(scope)).await?)
    }

    /// For polling.
    pub async fn read_quietly(&self, scope: Scope) -> Result<Snapshot> {
        Ok(self.source.read(scope).await?)
    }

    /// Runs `analysis` until all that it needs, and that can be had, is in the snapshot.
    pub async fn analyse<T>(&self, snapshot: &mut Snapshot, analysis: impl Fn(&View<'_>) -> T) -> T {
        self.with_progress(self.source.analyse(snapshot, analysis)).await
    }

    /// What the library's own methods ask. Await the answers within [`Session::with_progress`].
    pub fn questions<'a>(&'a self, options: &'a Options) -> Questions<'a> {
        Questions { source: &self.source, packs: &self.packs, options }
    }

    pub async fn with_progress<T>(&self, work: impl Future<Output = T>) -> T {
        let mut bar = self.reading_bar();
        while_reading(work, || bar.show(&self.source.progress)).await
    }

    /// It stays hidden for files, and where it would tear the lines of the log.
    pub fn reading_bar(&self) -> ReadingBar {
        match self.cluster() {
            Some(cluster) if self.global.verbosity == 0 && !self.is_one_of_many => {
                ReadingBar::new(Some(printable(cluster.context_name())))
            }
            _ => ReadingBar::new(None),
        }
    }

    /// A report for programs, which says which cluster it is of.
    pub fn document<T: Serialize>(&self, format: Format, kind: &str, body: &T) -> Result<String> {
        render::document_of(self.source.identity().as_ref(), format, kind, body)
    }

    /// Heads a report for people. A snapshot has named its cluster when it was opened.
    pub fn name_the_cluster(&self) {
        if let Some(cluster) = self.cluster() {
            terminal::note(format!("Context {}", cluster.identity()));
        }
    }

    pub fn environment(&self) -> Environment<'_> {
        Environment { source: &self.source, packs: &self.packs, connection: self.connection() }
    }
}

/// The manifests that `--with` names.
fn read_overlay(intake: &Intake, input: &InputArgs, global: &GlobalArgs) -> Result<Contents> {
    if input.with.is_empty() {
        return Ok(Contents::default());
    }
    let (paths, kustomizations) = split_off_kustomizations(&input.with);
    Ok(Contents::read_manifests(intake, &input.inputs(&paths, &kustomizations, global))?)
}

/// The objects that `--without` names.
async fn named_in(base: &Base, words: &[String], namespace: &str) -> Result<Vec<ObjectRef>> {
    if words.is_empty() {
        return Ok(Vec::new());
    }
    let catalog = match base {
        Base::Stored(snapshot) => Arc::clone(&snapshot.catalog),
        Base::Live(cluster) => cluster.catalog().await.context("cannot read the cluster's resource types")?,
    };
    let mut objects: Vec<ObjectRef> = Vec::new();
    for word in words {
        objects.extend(super::target::objects(std::slice::from_ref(word), &catalog, namespace).context("--without")?);
    }
    for id in &objects {
        let exists = match base {
            Base::Stored(snapshot) => snapshot.get(id).is_some(),
            Base::Live(cluster) => cluster.get(id, "").await.with_context(|| format!("cannot read {id}"))?.is_some(),
        };
        if !exists {
            bail!("--without names {id}, which was not found");
        }
    }
    Ok(objects)
}

/// A snapshot is judged as of its own time, so its reader has to know how long ago that was.
fn note_on_age(snapshot: &Snapshot) -> Option<String> {
    let taken = snapshot.taken.filter(|_| snapshot.coverage.origin == Origin::Cluster)?;
    let when = format!("taken {} ago, at {taken:.0}", age(taken, Timestamp::now()));
    Some(match &snapshot.cluster {
        Some(cluster) => format!("Snapshot of context {cluster}, {when}"),
        None => format!("Snapshot {when}"),
    })
}
