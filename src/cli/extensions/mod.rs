//! `extensions`: Cluster API's ExtensionConfigs, and the registry that they fill.

mod change;
mod edit;
mod edits;
mod guide;
mod hooks;
mod list;
mod probe;
mod syntax;

use anyhow::{Result, bail};

use super::session::{GlobalArgs, Session};
use super::{Exit, terminal};
use crate::cluster_api::{Config, EXTENSION_CONFIG, Registry};
use crate::model::prose::listing;
use crate::model::{Depth, Origin, Presence, Snapshot, View};
use crate::source::Scope;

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
    List(list::ListArgs),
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
        Command::Pause(args) => change::set_paused(args, true, global).await,
        Command::Resume(args) => change::set_paused(args, false, global).await,
        Command::Remove(args) => change::remove(args, global).await,
        Command::Evict(args) => change::evict(args, global).await,
    }
}

/// The config of this name, with its settings if they can be had.
fn find(view: &View, name: &str) -> Result<Config> {
    let id = EXTENSION_CONFIG.object("", name);
    match view.find(&id, Depth::Whole) {
        Presence::Found(object) if object.body.is_some() => Ok(Config::of(object)),
        Presence::Absent if view.snapshot.lacks_kind(&EXTENSION_CONFIG) => bail!("{}", none_found(view.snapshot)),
        Presence::Absent => match Registry::of(view).configs().as_slice() {
            [] => bail!("{id} does not exist"),
            others => bail!("{id} does not exist; there is {}", listing(others.iter().map(|each| each.name()), 8)),
        },
        _ => bail!("{id} could not be read{}", why_unread(view.snapshot)),
    }
}

fn why_unread(snapshot: &Snapshot) -> String {
    match snapshot.coverage.gaps.iter().find(|gap| gap.resource.contains(EXTENSION_CONFIG.group.as_str())) {
        Some(gap) => format!(": {}", gap.reason),
        None if snapshot.coverage.origin == Origin::Files => ": it is not in these files".into(),
        None => String::new(),
    }
}

fn none_found(snapshot: &Snapshot) -> String {
    if snapshot.lacks_kind(&EXTENSION_CONFIG) {
        "this cluster does not serve ExtensionConfigs: Cluster API is not installed".into()
    } else if snapshot.covers(&EXTENSION_CONFIG, "") {
        "there are no ExtensionConfigs".into()
    } else {
        format!("no ExtensionConfig could be read{}", why_unread(snapshot))
    }
}

/// The name that was given, or one that the user picks among the configs that `fits`. `None` if they leave.
async fn name_or_pick(
    session: &Session,
    name: Option<String>,
    fits: impl Fn(&Config) -> bool,
) -> Result<Option<String>> {
    if name.is_some() {
        return Ok(name);
    }
    let mut snapshot = session.read(Scope::AsNeeded).await?;
    let choices = |view: &View| {
        let registry = Registry::of(view);
        let fitting = registry.configs().into_iter().filter(|config| fits(config));
        fitting.map(|each| (each.name().to_owned(), format!("{}  {}", each.name(), each.address()))).unzip()
    };
    let (names, lines): (Vec<String>, Vec<String>) = session.analyse(&mut snapshot, choices).await;
    if snapshot.list(&EXTENSION_CONFIG, "").next().is_none() {
        bail!("{}", none_found(&snapshot));
    }
    Ok(terminal::pick("the ExtensionConfig", &lines)?.and_then(|index| names.get(index).cloned()))
}

/// A line of `-o name`.
fn name_line(name: &str) -> String {
    crate::render::names([EXTENSION_CONFIG.object("", name)])
}
