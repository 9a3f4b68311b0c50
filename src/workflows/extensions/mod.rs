//! Changes to Cluster API's ExtensionConfigs: edit, pause, resume, remove and evict.

mod edit;
mod edits;
mod lookup;

use std::collections::BTreeSet;

pub use edit::edit;
pub use edits::{Edits, read_bundle};
pub use lookup::{find, none_found, why_unread};

use super::planner::{Decision, carry_out};
use super::{Error, Outcome, Run};
use crate::cluster_api::{self, CLUSTER, CLUSTER_CLASS, Config, EXTENSION_CONFIG, PAUSED, RuntimeExtensions, plans};
use crate::model::prose::{count, listing};
use crate::model::{Depth, ObjectRef, Presence, View};
use crate::plan::{Change, FieldPath, Plan, Proposal, Safety, Step};
use crate::source::Scope;

const STILL_CALLED: &str = "a paused config's handlers are still called: pausing stops only discovery";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pausing {
    Pause,
    Resume,
}

/// What to do about a config whose handlers a ClusterClass names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InUse {
    Refuse,
    Remove,
}

/// Whether the controller still calls the handlers of a config that has been removed.
pub enum Calls {
    Ended,
    /// For these Clusters and ClusterClasses.
    StillMade(Vec<ObjectRef>),
    /// Not every Cluster could be read.
    Unknown,
    ControllerDown,
}

pub async fn set_paused(run: &mut Run<'_>, name: &str, pausing: Pausing) -> Result<Outcome, Error> {
    carry_out(run, |view| Ok(pause(&find(view, name)?, pausing))).await
}

fn pause(config: &Config, pausing: Pausing) -> Decision {
    let (id, path) = (config.id(), FieldPath::annotation(PAUSED));
    let (summary, change, note) = match pausing {
        Pausing::Pause if config.is_paused() => {
            return Decision::Nothing(format!("{id} is already paused; {STILL_CALLED}."));
        }
        Pausing::Resume if !config.is_paused() => return Decision::Nothing(format!("{id} is not paused.")),
        Pausing::Pause => (
            format!("Pause {id}"),
            Change::set(&config.object, path, ""),
            "resume it before you delete it, or a controller up to v1.9 goes on calling it",
        ),
        Pausing::Resume => (
            format!("Resume {id}"),
            Change::remove(&config.object, path),
            "the controller discovers it again, and takes up any edit made meanwhile",
        ),
    };
    let proposal = Proposal::new(Safety::Reversible, summary, Plan::of([Step::edit(&config.object, [change])]));
    Decision::Write(proposal.noting([STILL_CALLED, note].map(String::from)))
}

/// The calls are looked at only if something was written, and the run may wait.
pub async fn remove(run: &mut Run<'_>, name: &str, in_use: InUse) -> Result<(Outcome, Option<Calls>), Error> {
    let outcome = carry_out(run, |view| removal(view, name, in_use)).await?;
    if run.receipt().is_none() || run.settings.wait.is_zero() || outcome == Outcome::Stopped {
        return Ok((outcome, None));
    }
    let mut snapshot = match run.read(Scope::AsNeeded).await {
        Ok(snapshot) => snapshot,
        Err(error) => return Ok((Outcome::of_error(run, error)?, None)),
    };
    let calls = run.analyse(&mut snapshot, |view| calls(view, name)).await;
    Ok((if matches!(calls, Calls::StillMade(_)) { Outcome::Failed } else { outcome }, Some(calls)))
}

fn removal(view: &View, name: &str, in_use: InUse) -> Result<Decision, Error> {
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
    if let Some(objection) = &objection
        && in_use == InUse::Refuse
    {
        return Ok(Decision::refuse(format!("{objection}. --force removes it all the same.")));
    }
    Ok(Decision::Write(removal.noting(losers(view, &runtime, &config)).noting(objection)))
}

/// Says which Clusters lose the config's hooks.
fn losers(view: &View, runtime: &RuntimeExtensions, config: &Config) -> Option<String> {
    let clusters = runtime.dependents(view, config);
    if clusters.is_empty() {
        return None;
    }
    let verb = if clusters.len() == 1 { "loses" } else { "lose" };
    let names = listing(clusters.iter().map(|cluster| &cluster.id), 20);
    Some(format!("{} {verb} its hooks: {names}", count(clusters.len(), "Cluster")))
}

fn calls(view: &View, name: &str) -> Calls {
    let runtime = RuntimeExtensions::of(view);
    let callers = if runtime.stale.contains_key(name) { runtime.victims(view, name) } else { Vec::new() };
    if cluster_api::is_down(view) {
        Calls::ControllerDown
    } else if !callers.is_empty() {
        Calls::StillMade(callers.iter().map(|victim| victim.object.id.clone()).collect())
    } else if !view.snapshot.covers(&CLUSTER, "") {
        Calls::Unknown
    } else {
        Calls::Ended
    }
}

/// Clears a deleted config's handlers from the running controller. Without `watch_filter`, the controller's own is used.
pub async fn evict(run: &mut Run<'_>, name: &str, watch_filter: Option<&str>) -> Result<Outcome, Error> {
    carry_out(run, |view| eviction(view, name, watch_filter)).await
}

fn eviction(view: &View, name: &str, watch_filter: Option<&str>) -> Result<Decision, Error> {
    let (id, runtime) = (EXTENSION_CONFIG.object("", name), RuntimeExtensions::of(view));
    match view.find(&id, Depth::SelectedFields) {
        _ if view.snapshot.lacks_kind(&EXTENSION_CONFIG) => return Err(Error::Invalid(none_found(view.snapshot))),
        Presence::Found(object) => {
            let what = if Config::of(object).is_placeholder() { "is a leftover placeholder" } else { "exists" };
            let instead = format!("kubectl extguard extensions remove {name}");
            return Ok(Decision::refuse(format!("{id} {what}, and evict touches no existing config: {instead}")));
        }
        Presence::Unknown if view.is_of_cluster() => {
            return Err(Error::Unreadable(format!("{id} may exist{}", why_unread(view.snapshot))));
        }
        Presence::Absent | Presence::Unknown => {}
    }
    if cluster_api::is_down(view) {
        return Ok(Decision::refuse("the controller is down, and its next start forgets the entry anyway"));
    }
    let filters = match watch_filter {
        Some("") => Default::default(),
        Some(value) => [value.to_owned()].into(),
        None => cluster_api::watch_filters(view),
    };
    let victims = runtime.suspects_of(view, name);
    let proposal = plans::eviction(view, name, &filters, &victims);
    let unseen = victims.is_empty().then(|| "no object shows a call to it, so none will show the effect".to_owned());
    Ok(Decision::Write(proposal.noting(unseen)))
}
