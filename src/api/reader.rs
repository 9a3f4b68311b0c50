use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::{ClusterState, Error};
use crate::admission::run_time::assumed_webhooks;
use crate::model::View;
use crate::packs::Packs;
use crate::rules::Options;
use crate::source::{Base, Cluster, Contents, Inputs, Intake, Scope, Source};

/// Where a namespaced object without a namespace is taken to be, as kubectl would without a context.
const DEFAULT_NAMESPACE: &str = "default";

/// How much of a cluster some files or objects hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Extent {
    /// Some of it. What they lack is unknown, and every answer has a [`Gap`](super::Gap) that says so.
    Partial,
    /// All of it. What they lack does not exist.
    Complete,
}

/// Reads a cluster, files or objects into a [`ClusterState`]. It never writes.
///
/// It holds the packs, so make one and keep it. Clones are cheap, and can be used at the same time.
#[derive(Clone)]
pub struct Reader {
    packs: Arc<Packs>,
    intake: Arc<Intake>,
    options: Options,
    timeout: Duration,
}

impl Reader {
    /// A reader that knows the vendors of the built-in packs.
    pub fn new() -> Result<Reader, Error> {
        Reader::with_packs([])
    }

    /// A reader that also knows your own kinds. Each pack is given as a name for errors, and its YAML.
    pub fn with_packs<'a>(own: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Reader, Error> {
        let mut packs = Packs::builtin().map_err(|error| Error::InvalidPack(error.to_string()))?;
        for (name, yaml) in own {
            packs.add(name, yaml).map_err(|error| Error::InvalidPack(error.to_string()))?;
        }
        let packs = Arc::new(packs);
        let intake = Arc::new(Intake::new(Arc::clone(&packs)));
        Ok(Reader { packs, intake, options: Options::default(), timeout: Duration::from_secs(60) })
    }

    /// How long a read, or one question after it, may wait for the server. What is unread by then is a gap. The
    /// default is a minute, and the most is a day.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Reader {
        self.timeout = timeout.min(Duration::from_hours(24));
        self
    }

    /// How long a deletion may take before it counts as stuck, where only time can tell. The default is a minute.
    #[must_use]
    pub fn stuck_after(mut self, duration: Duration) -> Reader {
        self.options.stuck_after = SignedDuration::try_from(duration).unwrap_or(SignedDuration::MAX);
        self
    }

    /// Lists the metadata of every object that the client may list. Questions then fetch the bodies that they need.
    ///
    /// Where a kind may not be listed in all namespaces, it is read in the client's default namespace.
    pub async fn read_cluster(&self, client: kube::Client) -> Result<ClusterState, Error> {
        let namespace = client.default_namespace().into();
        // A client does not tell its server or its context. Only the command line's messages name those.
        let cluster = Cluster::new(client, String::new(), String::new(), None);
        let mut source = Source::new(Base::Live(cluster), Arc::clone(&self.intake), self.timeout);
        source.namespaces = vec![namespace];
        match source.read(Scope::Full).await {
            Ok(snapshot) => Ok(ClusterState::new(source, snapshot, Arc::clone(&self.packs), self.options.clone())),
            Err(error) if error.cause.code() == Some(401) => Err(Error::Unauthorized),
            Err(error) => Err(Error::Unreachable(error.cause.to_string())),
        }
    }

    /// Reads manifests, dumps or a snapshot, as `-R -f` does. It blocks while it reads. A snapshot knows its own extent.
    ///
    /// As with `-f`, a path that does not exist and holds commas is taken for a list of paths.
    pub fn read_files(
        &self,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
        extent: Extent,
    ) -> Result<ClusterState, Error> {
        let paths: Vec<PathBuf> = paths.into_iter().map(|path| path.as_ref().to_owned()).collect();
        if paths.iter().any(|path| path.as_os_str() == "-") {
            return Err(Error::InvalidInput("the library does not read standard input: use read_objects".to_owned()));
        }
        match Contents::read(&self.intake, &Inputs { paths, recursive: true, ..Inputs::default() }) {
            Ok(contents) => Ok(self.hold(contents, extent)),
            Err(error) => Err(Error::InvalidInput(error.to_string())),
        }
    }

    /// Takes objects that you hold, such as the contents of reflector stores, and asks no server for more.
    ///
    /// Each must serialise to a Kubernetes object, with its `apiVersion` and `kind`. To mix kinds, pass
    /// [`serde_json::Value`]s. An error names an object by its position: `objects:3` is the third.
    pub fn read_objects(
        &self,
        objects: impl IntoIterator<Item = impl Serialize>,
        extent: Extent,
    ) -> Result<ClusterState, Error> {
        let mut lines: Vec<u8> = Vec::new();
        for (index, object) in objects.into_iter().enumerate() {
            serde_json::to_writer(&mut lines, &object)
                .map_err(|error| Error::InvalidInput(format!("objects:{}: {error}", index + 1)))?;
            lines.push(b'\n');
        }
        match Contents::parse(&self.intake, "objects", &lines) {
            Ok(contents) => Ok(self.hold(contents, extent)),
            Err(error) => Err(Error::InvalidInput(error.to_string())),
        }
    }

    fn hold(&self, contents: Contents, extent: Extent) -> ClusterState {
        let mut snapshot = contents.into_snapshot(DEFAULT_NAMESPACE, extent == Extent::Complete);
        let assumed = assumed_webhooks(&View::new(&snapshot, Timestamp::now()), &self.packs);
        snapshot.assumed_webhooks = Arc::new(assumed);
        let source = Source::new(Base::Stored(Box::new(snapshot.clone())), Arc::clone(&self.intake), self.timeout);
        ClusterState::new(source, snapshot, Arc::clone(&self.packs), self.options.clone())
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader").field("timeout", &self.timeout).finish_non_exhaustive()
    }
}
