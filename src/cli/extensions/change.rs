//! `extensions pause`, `resume`, `remove` and `evict`.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::{find, name_or_pick, none_found, syntax, why_unread};
use crate::cli::session::{GlobalArgs, InputArgs, Session};
use crate::cli::write::{self, Decision, Mode, Proposal, WriteArgs, Writer};
use crate::cli::{Exit, terminal};
use crate::cluster_api::{self, CLUSTER, CLUSTER_CLASS, Config, EXTENSION_CONFIG, PAUSED, RuntimeExtensions, plans};
use crate::model::names::is_label_value;
use crate::model::prose::listing;
use crate::model::{Depth, Presence, View};
use crate::plan::{Change, FieldPath, Plan, Safety, Step};
use crate::source::Scope;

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

pub async fn set_paused(args: NameArgs, pause: bool, global: &GlobalArgs) -> Result<Exit> {
    let session = Session::open(global, &args.input).await?;
    let fits = |config: &Config| config.is_paused() != pause;
    let Some(name) = name_or_pick(&session, args.name, fits).await? else { return Ok(Exit::Failed) };
    let still_called = "a paused config's handlers are still called: pausing stops only discovery";
    let planner = |view: &View| {
        let (config, path) = (find(view, &name)?, FieldPath::annotation(PAUSED));
        let (object, id) = (&config.object, config.id());
        let (summary, change, note) = match (config.is_paused(), pause) {
            (true, true) => return Ok(Decision::Nothing(format!("{id} is already paused; {still_called}."))),
            (false, false) => return Ok(Decision::Nothing(format!("{id} is not paused."))),
            (false, true) => (
                format!("Pause {id}"),
                Change::set(object, path, ""),
                "resume it before you delete it, or a controller up to v1.9 goes on calling it",
            ),
            (true, false) => (
                format!("Resume {id}"),
                Change::remove(object, path),
                "the controller discovers it again, and takes up any edit made meanwhile",
            ),
        };
        let proposal = Proposal::new(Safety::Reversible, summary, Plan::of([Step::edit(object, [change])]));
        Ok(Decision::Write(proposal.noting([still_called, note].map(String::from))))
    };
    write::run(&session, &args.write, Scope::AsNeeded, planner).await
}

pub async fn remove(RemoveArgs { common: args, force }: RemoveArgs, global: &GlobalArgs) -> Result<Exit> {
    let session = Session::open(global, &args.input).await?;
    let Some(name) = name_or_pick(&session, args.name, |_| true).await? else { return Ok(Exit::Failed) };
    let mut writer = Writer::open(&session, &args.write).await?;
    let mut result = write::drive(&session, &mut writer, Scope::AsNeeded, |view| removal(view, &name, force)).await;
    if writer.mode == Mode::Write && writer.has_written() && !args.write.wait.is_zero() {
        result = confirm_forgotten(&session, &name, result).await;
    }
    writer.finish(result)
}

fn removal(view: &View, name: &str, force: bool) -> Result<Decision> {
    let (runtime, config) = (RuntimeExtensions::of(view), find(view, name)?);
    let removal = plans::remove(view, &runtime, &config);
    let classes: BTreeSet<_> = runtime.references_to(name).map(|(class, _)| &class.id).collect();
    let users: Vec<_> = classes.iter().flat_map(|class| runtime.users_of(class)).map(|(each, _)| &each.id).collect();
    let objection = if !classes.is_empty() {
        let broken = if users.is_empty() { "any Cluster that uses them".into() } else { listing(users, 5) };
        Some(format!("its handlers are named by {}, so {broken} would fail to reconcile", listing(classes, 5)))
    } else if view.is_of_cluster() && !view.snapshot.covers(&CLUSTER_CLASS, "") {
        Some("not every ClusterClass could be read, and one may name its handlers".into())
    } else {
        None
    };
    if let Some(objection) = objection.as_ref().filter(|_| !force) {
        return Ok(Decision::Refuse(format!("{objection}. --force removes it all the same.")));
    }
    let proposal = Proposal::new(removal.safety, format!("Remove {}", config.id()), removal.plan);
    Ok(Decision::Write(proposal.noting(removal.effects).noting(objection)))
}

/// Looks whether any Cluster or ClusterClass still reports a call to the config's handlers.
async fn confirm_forgotten(session: &Session, name: &str, result: Result<Exit>) -> Result<Exit> {
    let (exit, mut snapshot) = (result?, session.read(Scope::AsNeeded).await?);
    let look = |view: &View| {
        let runtime = RuntimeExtensions::of(view);
        let callers = if runtime.stale.contains_key(name) { runtime.victims(view, name) } else { Vec::new() };
        (callers.iter().map(|victim| victim.object.id.clone()).collect::<Vec<_>>(), cluster_api::is_down(view))
    };
    let (callers, is_down) = session.analyse(&mut snapshot, look).await;
    if is_down {
        terminal::note("The controller is down. Its next start builds the registry without this config.");
    } else if !callers.is_empty() {
        terminal::note(format!("Still called for {}: kubectl extguard extensions evict {name}", listing(callers, 5)));
        return Ok(Exit::Failed);
    } else if !snapshot.covers(&CLUSTER, "") {
        terminal::note("Not every Cluster could be read, so it is unknown whether one still calls it.");
    } else if exit == Exit::Done {
        terminal::note("No Cluster or ClusterClass reports a call to its handlers.");
    }
    Ok(exit)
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
            let picked = terminal::pick("the name of the deleted config", &stale)?;
            let Some(name) = picked.and_then(|index| stale.get(index)) else { return Ok(Exit::Failed) };
            name.clone()
        }
    };
    write::run(&session, &args.write, Scope::AsNeeded, |view| eviction(view, &name, watch_filter.as_deref())).await
}

fn eviction(view: &View, name: &str, watch_filter: Option<&str>) -> Result<Decision> {
    let (id, runtime) = (EXTENSION_CONFIG.object("", name), RuntimeExtensions::of(view));
    match view.find(&id, Depth::SelectedFields) {
        _ if view.snapshot.lacks_kind(&EXTENSION_CONFIG) => bail!("{}", none_found(view.snapshot)),
        Presence::Found(object) => {
            let what = if Config::of(object).is_placeholder() { "is a leftover placeholder" } else { "exists" };
            let instead = format!("kubectl extguard extensions remove {name}");
            return Ok(Decision::Refuse(format!("{id} {what}, and evict touches no existing config: {instead}")));
        }
        Presence::Unknown if view.is_of_cluster() => bail!("{id} may exist{}", why_unread(view.snapshot)),
        Presence::Absent | Presence::Unknown => {}
    }
    if cluster_api::is_down(view) {
        return Ok(Decision::Refuse("the controller is down, and its next start forgets the entry anyway".into()));
    }
    let filters = match watch_filter {
        Some(value) => Some(value.to_owned()).filter(|value| !value.is_empty()).into_iter().collect(),
        None => cluster_api::watch_filters(view),
    };
    let victims = runtime.suspects_of(view, name);
    let proposal = plans::eviction(view, name, &filters, &victims);
    let unseen = victims.is_empty().then(|| "no object shows a call to it, so none will show the effect".to_owned());
    Ok(Decision::Write(proposal.noting(unseen)))
}
