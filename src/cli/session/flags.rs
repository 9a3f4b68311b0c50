//! The flags that say what to read.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::connection::ConnectionFlags;
use super::release::ReleaseName;
use crate::cli::duration;
use crate::packs::Packs;
use crate::source::{Inputs, read_text};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct GlobalArgs {
    /// The namespace to act on, or to report on
    #[arg(short, long, global = true, value_name = "NAME")]
    pub namespace: Option<String>,
    /// How long reading the cluster may take in all; what is unread by then is named as a gap
    #[arg(long, global = true, value_name = "DURATION", default_value = "60s", value_parser = duration::timeout)]
    pub timeout: Duration,
    /// Add a pack of knowledge about your own extensions; can be repeated
    #[arg(long = "pack", global = true, value_name = "FILE")]
    pub packs: Vec<PathBuf>,
    /// From 1 up, log each request on stderr
    #[arg(short = 'v', long = "v", global = true, value_name = "LEVEL")]
    #[arg(num_args = 0..=1, default_value = "0", default_missing_value = "1", hide_default_value = true)]
    pub verbosity: u8,
    #[command(flatten)]
    pub connection: ConnectionFlags,
}

impl GlobalArgs {
    pub fn load_packs(&self) -> Result<Packs> {
        let mut packs = Packs::builtin()?;
        for path in &self.packs {
            let text = read_text(path).with_context(|| format!("cannot read the pack {}", path.display()))?;
            packs.add(&path.to_string_lossy(), &text)?;
        }
        Ok(packs)
    }

    /// The same flags, for one of many contexts.
    pub fn for_context(&self, context: &str) -> GlobalArgs {
        let mut global = self.clone();
        global.connection.context = Some(context.to_owned());
        global
    }

    /// How many files or objects a note on the input names.
    pub fn names_in_notes(&self) -> usize {
        if self.verbosity > 0 { usize::MAX } else { 3 }
    }

    pub(super) fn start_logging(&self) {
        if self.verbosity > 0 {
            // Our own events only: the client logs whole answers, Secrets included, when it cannot decode them.
            let own = Targets::new().with_target("extguard", Level::DEBUG);
            let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
            // It fails when a log is already set up, which is as good.
            let _ = tracing_subscriber::registry().with(lines).with(own).try_init();
        }
    }
}

/// The default is the live cluster.
#[derive(Clone, Default, clap::Args)]
#[command(group = clap::ArgGroup::new("stored").args(["files", "kustomizations"]).multiple(true))]
pub struct InputArgs {
    /// Read manifests, a dump or a snapshot instead of the cluster: a file, a folder, a .tar.gz, or - for stdin
    #[arg(short = 'f', long = "filename", value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Read what `kubectl kustomize` builds from this folder, instead of the cluster
    #[arg(short = 'k', long = "kustomize", value_name = "DIR")]
    pub kustomizations: Vec<PathBuf>,
    /// Read folders within folders too
    #[arg(short = 'R', long)]
    pub recursive: bool,
    /// Leave the paths that end in this pattern out of folders and archives; can be repeated
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<String>,
    /// The path to report for what is read from stdin
    #[arg(long, value_name = "PATH", hide_short_help = true, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub stdin_filename: Option<String>,
    /// Read a built-in snapshot of a troubled cluster
    #[arg(long, conflicts_with = "stored")]
    pub demo: bool,
    /// Lay these manifests over what is read, as if they were applied; a kustomization's folder is built
    #[arg(long, value_name = "FILE")]
    pub with: Vec<PathBuf>,
    /// The Helm release that the manifests of --with would be installed as
    #[arg(long, value_name = "[NAMESPACE/]NAME", requires = "with")]
    pub release: Option<ReleaseName>,
    /// Take this object out of what is read, with all that its deletion takes along; can be repeated
    #[arg(long, value_name = "TYPE/NAME")]
    pub without: Vec<String>,
    /// The files hold the whole cluster, so what they lack does not exist
    #[arg(long, requires = "stored")]
    pub complete: bool,
}

impl InputArgs {
    /// Whether `-f` or `-k` takes the place of the cluster.
    pub fn names_files(&self) -> bool {
        !self.files.is_empty() || !self.kustomizations.is_empty()
    }

    /// The file to report for an object that stands in no manifest: the snapshot, if one is read.
    pub fn main_file(&self) -> &Path {
        match self.files.first() {
            Some(path) if path.as_os_str() == "-" => Path::new(self.stdin_filename.as_deref().unwrap_or("stdin")),
            Some(path) if path.is_file() => path,
            _ => Path::new("cluster"),
        }
    }

    /// These paths, to be read as the other flags say.
    pub fn inputs(&self, paths: &[PathBuf], kustomizations: &[PathBuf], global: &GlobalArgs) -> Inputs {
        Inputs {
            paths: paths.to_vec(),
            kustomizations: kustomizations.to_vec(),
            recursive: self.recursive,
            exclude: self.exclude.clone(),
            stdin_name: self.stdin_filename.clone(),
            timeout: global.timeout,
        }
    }
}

/// For a flag that has no twin such as `-k`: the plain paths, and the folders that are to be built.
pub fn split_off_kustomizations(paths: &[PathBuf]) -> (Vec<PathBuf>, Vec<PathBuf>) {
    paths.iter().cloned().partition(|path| !Inputs::is_kustomization(path))
}
