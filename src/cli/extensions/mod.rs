//! `extensions`: Cluster API's ExtensionConfigs, and the registry that they fill.

mod change;
mod edit;
pub mod guide;
mod hooks;
mod list;
mod probe;
mod syntax;

use anyhow::{Result, bail};

pub use list::sentence;

use super::prompt::Picker;
use super::session::{GlobalArgs, Session};
use super::{Exit, terminal};
use crate::cluster_api::{Config, EXTENSION_CONFIG, Registry};
use crate::model::View;
use crate::source::Scope;
use crate::workflows::extensions::{Pausing, find, none_found};

/// Inspect, test and safely change Cluster API's runtime extensions
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard extensions list                       Every config, and who depends on it
  kubectl extguard extensions probe                      Would the controller survive a restart?
  kubectl extguard extensions hooks --cluster-name prod  What is called for one Cluster
  kubectl extguard extensions remove backup-hooks        Delete one, leaving no stale entry")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    #[command(alias = "ls")]
    List(list::ListArgs),
    #[command(aliases = ["show", "get"])]
    Describe(list::DescribeArgs),
    Hooks(hooks::Args),
    Probe(probe::Args),
    Edit(edit::Args),
    /// Stop the controller from discovering a config; its handlers are still called
    #[command(after_help = "Examples:\n  kubectl extguard extensions pause backup-hooks")]
    Pause(change::NameArgs),
    /// Let the controller discover a paused config again
    #[command(after_help = "Examples:\n  kubectl extguard extensions resume backup-hooks")]
    Resume(change::NameArgs),
    Remove(change::RemoveArgs),
    Evict(change::EvictArgs),
}

pub async fn run(args: Args, global: &GlobalArgs) -> Result<Exit> {
    match args.command {
        Command::List(args) => list::list(args, global).await,
        Command::Describe(args) => list::describe(args, global).await,
        Command::Hooks(args) => hooks::run(args, global).await,
        Command::Probe(args) => probe::run(args, global).await,
        Command::Edit(args) => edit::run(args, global).await,
        Command::Pause(args) => change::set_paused(args, Pausing::Pause, global).await,
        Command::Resume(args) => change::set_paused(args, Pausing::Resume, global).await,
        Command::Remove(args) => change::remove(args, global).await,
        Command::Evict(args) => change::evict(args, global).await,
    }
}

/// Which configs a command can apply to.
#[derive(Clone, Copy)]
enum Offer {
    All,
    Paused,
    NotPaused,
}

/// The name that was given, or one that the user picks. `None` if they leave.
async fn name_or_pick(session: &Session, name: Option<String>, offer: Offer) -> Result<Option<String>> {
    if name.is_some() {
        return Ok(name);
    }
    let mut snapshot = session.read(Scope::AsNeeded).await?;
    let all = |view: &View| Registry::of(view).configs().iter().map(|each| Config::of(&each.object)).collect();
    let mut configs: Vec<Config> = session.analyse(&mut snapshot, all).await;
    if configs.is_empty() {
        bail!("{}", none_found(&snapshot));
    }
    terminal::require_for("the ExtensionConfig")?;
    match offer {
        Offer::All => {}
        Offer::Paused => configs.retain(Config::is_paused),
        Offer::NotPaused => configs.retain(|config| !config.is_paused()),
    }
    if configs.is_empty() {
        let which = if matches!(offer, Offer::Paused) { "no" } else { "every" };
        bail!("there is nothing to choose: {which} ExtensionConfig is paused");
    }
    let mut picker = Picker::new("Choose the ExtensionConfig");
    for config in &configs {
        picker.row(config.name().to_owned(), [config.name(), &config.address()]);
    }
    picker.one()
}

/// A line of `-o name`.
fn name_line(name: &str) -> String {
    crate::render::names([EXTENSION_CONFIG.object("", name)])
}
