//! `extensions pause`, `resume`, `remove` and `evict`.

use anyhow::{Result, bail};

use super::{Offer, name_or_pick, syntax};
use crate::cli::session::{GlobalArgs, InputArgs, Session};
use crate::cli::write::{self, WriteArgs};
use crate::cli::{Exit, prompt, terminal};
use crate::cluster_api::RuntimeExtensions;
use crate::model::names::is_label_value;
use crate::model::prose::listing;
use crate::source::Scope;
use crate::workflows::extensions::{self, Calls, InUse, Pausing};

#[derive(clap::Args)]
pub struct NameArgs {
    /// The config's name; on a terminal you can pick one
    #[arg(value_parser = syntax::name)]
    name: Option<String>,
    #[command(flatten)]
    write: WriteArgs,
    #[command(flatten)]
    input: InputArgs,
}

/// Delete a config so that the controller forgets it, and save it for `undo`
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard extensions remove backup-hooks --dry-run   See what depends on it
  kubectl extguard extensions remove backup-hooks")]
pub struct RemoveArgs {
    #[command(flatten)]
    common: NameArgs,
    /// Remove it even though a ClusterClass names its handlers
    #[arg(long)]
    force: bool,
}

/// Clear a deleted config's handlers from the running controller, without a restart
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  kubectl extguard extensions evict backup-hooks")]
pub struct EvictArgs {
    #[command(flatten)]
    common: NameArgs,
    /// The controller's --watch-filter [default: from its Deployment, else from the Clusters' labels]
    #[arg(long, value_name = "VALUE", value_parser = label_value)]
    watch_filter: Option<String>,
}

fn label_value(text: &str) -> Result<String, &'static str> {
    is_label_value(text).then(|| text.to_owned()).ok_or("that is not a label's value")
}

pub async fn set_paused(args: NameArgs, pausing: Pausing, global: &GlobalArgs) -> Result<Exit> {
    let session = Session::open(global, &args.input).await?;
    let offer = if pausing == Pausing::Resume { Offer::Paused } else { Offer::NotPaused };
    let Some(name) = name_or_pick(&session, args.name, offer).await? else { return Ok(Exit::Failed) };
    write::run(&session, &args.write, async |run| extensions::set_paused(run, &name, pausing).await).await
}

pub async fn remove(RemoveArgs { common: args, force }: RemoveArgs, global: &GlobalArgs) -> Result<Exit> {
    let session = Session::open(global, &args.input).await?;
    let Some(name) = name_or_pick(&session, args.name, Offer::All).await? else { return Ok(Exit::Failed) };
    let in_use = if force { InUse::Remove } else { InUse::Refuse };
    write::run(&session, &args.write, async |run| {
        let (outcome, calls) = extensions::remove(run, &name, in_use).await?;
        match calls {
            Some(Calls::ControllerDown) => {
                terminal::note("The controller is down. Its next start builds the registry without this config.");
            }
            Some(Calls::StillMade(callers)) => {
                let callers = listing(callers, 5);
                terminal::note(format!("Still called for {callers}: kubectl extguard extensions evict {name}"));
            }
            Some(Calls::Unknown) => {
                terminal::note("Not every Cluster could be read, so it is unknown whether one still calls it.");
            }
            Some(Calls::Ended) if outcome.is_success() => {
                terminal::note("No Cluster or ClusterClass reports a call to its handlers.");
            }
            Some(Calls::Ended) | None => (),
        }
        Ok(outcome)
    })
    .await
}

pub async fn evict(EvictArgs { common: args, watch_filter }: EvictArgs, global: &GlobalArgs) -> Result<Exit> {
    let session = Session::open(global, &args.input).await?;
    let name = match args.name {
        Some(name) => name,
        None => {
            let mut snapshot = session.read(Scope::AsNeeded).await?;
            let stale = session
                .analyse(&mut snapshot, |view| Vec::from_iter(RuntimeExtensions::of(view).stale.clone().into_keys()))
                .await;
            if stale.is_empty() && terminal::is_interactive() {
                bail!("there is nothing to choose: no Cluster reports a call to a deleted config, so name one");
            }
            let picked = prompt::pick("the name of the deleted config", &stale)?;
            let Some(name) = picked.and_then(|index| stale.get(index)) else { return Ok(Exit::Failed) };
            name.clone()
        }
    };
    write::run(&session, &args.write, async |run| extensions::evict(run, &name, watch_filter.as_deref()).await).await
}
