//! The flags that every writing command has.

use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio::sync::watch;

use crate::cli::duration;
use crate::render::Format;
use crate::workflows::{Mode, Settings};

/// How long a change must last to count. A controller that watches an object puts it back well within the default.
const SETTLE_VARIABLE: &str = "EXTGUARD_SETTLE";
const DEFAULT_SETTLE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum DryRun {
    None,
    /// Only print the plan
    Client,
    /// Also have the API server admit each write, without storing it
    Server,
}

#[derive(Clone, clap::Args)]
pub struct WriteArgs {
    /// Do not ask before writing
    #[arg(short, long)]
    pub yes: bool,
    /// Show what would be written, and write nothing
    #[arg(long, value_enum, value_name = "STRATEGY", num_args = 0..=1, require_equals = true)]
    #[arg(default_value = "none", default_missing_value = "client", hide_default_value = true)]
    pub dry_run: DryRun,
    /// Go ahead with a change that cannot be undone, without typing a name
    #[arg(long)]
    pub allow_irreversible: bool,
    /// How long to wait for the change to take effect
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = duration::wait)]
    pub wait: Duration,
    /// The output format; with json, yaml or name, the preview and the progress go to stderr
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value_t)]
    pub output: Format,
}

impl WriteArgs {
    pub fn settings(&self, stop: watch::Receiver<bool>) -> Result<Settings> {
        let mode = match self.dry_run {
            DryRun::Client => Mode::ClientDryRun,
            DryRun::Server => Mode::ServerDryRun,
            DryRun::None => Mode::Write,
        };
        let settle = match std::env::var(SETTLE_VARIABLE) {
            Ok(text) => duration::wait(&text).map_err(|why| anyhow!("{SETTLE_VARIABLE}: {why}"))?,
            Err(_) => DEFAULT_SETTLE,
        };
        Ok(Settings { mode, wait: self.wait, settle, stop })
    }
}
