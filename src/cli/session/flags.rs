//! The flags that say what to read.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::connection::{ConnectionFlags, parse_duration};
use super::release::ReleaseName;
use crate::packs::Packs;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct GlobalArgs {
    /// The namespace to act on, or to report on
    #[arg(short, long, global = true, value_name = "NAME")]
    pub namespace: Option<String>,
    /// How long reading the cluster may take in all; what is unread by then is named as a gap
    #[arg(long, global = true, value_name = "DURATION", default_value = "60s", value_parser = parse_duration)]
    pub timeout: Duration,
    /// Add a pack of knowledge about your own extensions; can be repeated
    #[arg(long = "pack", global = true, value_name = "FILE")]
    pub packs: Vec<PathBuf>,
    /// From 1 up, log each request on stderr
    #[arg(short = 'v', long = "v", global = true, value_name = "LEVEL", hide_short_help = true)]
    #[arg(num_args = 0..=1, default_value = "0", default_missing_value = "1", hide_default_value = true)]
    pub verbosity: u8,
    #[command(flatten)]
    pub connection: ConnectionFlags,
}

impl GlobalArgs {
    pub fn load_packs(&self) -> Result<Packs> {
        let mut packs = Packs::builtin()?;
        for path in &self.packs {
            let text =
                std::fs::read_to_string(path).with_context(|| format!("cannot read the pack {}", path.display()))?;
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
pub struct InputArgs {
    /// Read manifests, a dump or a snapshot instead of the cluster: a file, a folder, or - for stdin
    #[arg(short = 'f', long = "filename", value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Read folders within folders too
    #[arg(short = 'R', long)]
    pub recursive: bool,
    /// Read a built-in snapshot of a troubled cluster
    #[arg(long, conflicts_with = "files")]
    pub demo: bool,
    /// Lay these manifests over what is read, as if they were applied
    #[arg(long, value_name = "FILE")]
    pub with: Vec<PathBuf>,
    /// The Helm release that the manifests of --with would be installed as
    #[arg(long, value_name = "[NAMESPACE/]NAME", requires = "with")]
    pub release: Option<ReleaseName>,
    /// Take this object out of what is read, with all that its deletion takes along; can be repeated
    #[arg(long, value_name = "TYPE/NAME")]
    pub without: Vec<String>,
    /// The files hold the whole cluster, so what they lack does not exist
    #[arg(long, requires = "files")]
    pub complete: bool,
}
