//! Edits a config, and says which Clusters gain or lose its hooks.

use std::collections::BTreeSet;

use super::{Edits, find};
use crate::backends::certificate::Bundle;
use crate::backends::health;
use crate::cluster_api::{self, Config, Handler, RuntimeExtensions};
use crate::model::prose::{count, listing};
use crate::model::{ObjectRef, View};
use crate::plan::{self, Plan, Proposal, Safety, Step};
use crate::workflows::planner::{Decision, carry_out};
use crate::workflows::{Error, Outcome, Run};

pub async fn edit(run: &mut Run<'_>, name: &str, edits: &Edits) -> Result<Outcome, Error> {
    carry_out(run, |view| decide(view, name, edits)).await
}

fn decide(view: &View, name: &str, edits: &Edits) -> Result<Decision, Error> {
    let config = find(view, name)?;
    let changes = edits.changes(&config)?;
    if changes.is_empty() {
        return Ok(Decision::Nothing(format!("{} is already so: nothing to change.", config.id())));
    }
    let plan = Plan::of([Step::edit(&config.object, changes)]);
    let copy = plan::simulate(view.snapshot, &plan, view.now);
    let notes = view.on_copy(&copy, |after| consequences(view, after, &config, edits))?;
    Ok(Decision::Write(Proposal::new(Safety::Reversible, format!("Edit {}", config.id()), plan).noting(notes)))
}

fn consequences(view: &View, after: &View, config: &Config, edits: &Edits) -> Result<Vec<String>, Error> {
    let name = config.name();
    let mut notes = Vec::new();
    if edits.namespace_selector.is_some() {
        notes.extend(reach(view, after, config));
    }
    let moves = edits.url.is_some() || edits.service.is_some() || edits.ca_bundle.is_some();
    let edited = find(after, name)?;
    if let Some(endpoint) = edited.endpoint() {
        if moves
            && edited.ca_secret().is_none()
            && let Some(flaw) = Bundle::of(edited.client_config()).flaw(&endpoint, true, view.now)
        {
            notes.push(format!("its caBundle {flaw}"));
        }
        let health = health(after, &endpoint);
        if health.is_dead() {
            notes.push(format!("{endpoint} {}: the controller could not restart", health.predicate()));
        }
    }
    if config.is_paused() {
        notes.push("it is paused: the controller keeps to the old values until it is resumed, or restarts".into());
    } else if moves {
        notes.push(format!(
            "it takes effect once discovery succeeds; test that: kubectl extguard extensions probe {name}"
        ));
    } else if RuntimeExtensions::of(view).troubles.contains_key(name) {
        notes.push("its discovery fails, and the controller keeps to the old values until that succeeds".into());
    }
    Ok(notes)
}

/// Which Clusters gain or lose its hooks.
fn reach(before: &View, after: &View, config: &Config) -> Vec<String> {
    let dependents = |view: &View| -> Vec<ObjectRef> {
        let runtime = RuntimeExtensions::of(view);
        let clusters = runtime.registry.config(config.name()).map(|config| runtime.dependents(view, config));
        clusters.into_iter().flatten().map(|cluster| cluster.id.clone()).collect()
    };
    let (old, new) = (dependents(before), dependents(after));
    let hooks: BTreeSet<&str> = config.handlers.iter().map(|each: &Handler| &*each.hook).collect();
    let line = |verb: &str, these: &[ObjectRef], others: &[ObjectRef]| {
        let clusters: Vec<&ObjectRef> = these.iter().filter(|id| others.binary_search(id).is_err()).collect();
        let verb = if clusters.len() == 1 { format!("{verb}s") } else { verb.to_owned() };
        let (number, hooks) = (count(clusters.len(), "Cluster"), listing(&hooks, 6));
        (!clusters.is_empty()).then(|| format!("{number} {verb} its hooks ({hooks}): {}", listing(clusters, 20)))
    };
    let mut lines: Vec<String> = line("gain", &new, &old).into_iter().chain(line("lose", &old, &new)).collect();
    let runtime = RuntimeExtensions::of(before);
    let users = runtime.references_to(config.name()).flat_map(|(class, _)| runtime.users_of(&class.id));
    let broken: BTreeSet<&ObjectRef> =
        users.map(|(cluster, _)| &cluster.id).filter(|id| old.contains(id) && !new.contains(id)).collect();
    if !broken.is_empty() {
        lines.push(format!("{} will fail to reconcile: the class names its handlers", listing(broken, 20)));
    }
    if !before.snapshot.covers(&cluster_api::CLUSTER, "") {
        lines.push("not every Cluster was read, so others may gain or lose its hooks".into());
    } else if lines.is_empty() {
        lines.push("no Cluster gains or loses a hook".into());
    }
    lines
}
