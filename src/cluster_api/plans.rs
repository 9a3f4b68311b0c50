//! The plans that both the rules and the `extensions` commands make.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::json;

use super::{
    CLUSTER, Cause, Config, EXTENSION_CONFIG, Hook, OK_TO_DELETE, PAUSED, PLACEHOLDER, RuntimeExtensions, Stuck,
    Symptom, WATCH_FILTER, is_down, watch_filters,
};
use crate::graph::Reason;
use crate::model::prose::listing;
use crate::model::{Assumption, Object, ObjectRef, Truth, View};
use crate::plan::{Action, Change, FieldPath, Plan, Proposal, Safety, State, Step, Until};

/// Refused at once, wherever the controller runs.
const NOWHERE: &str = "https://127.0.0.1:1";

/// A Cluster or ClusterClass that one config holds.
pub struct Victim<'a> {
    pub object: &'a Arc<Object>,
    pub stuck: &'a Stuck,
    pub reason: Reason,
}

impl RuntimeExtensions {
    /// Those held by this config, because it is stale or unreachable.
    pub fn victims(&self, view: &View, config: &str) -> Vec<Victim<'_>> {
        let held = |(object, stuck)| {
            let (object, stuck): (&Arc<Object>, &Stuck) = (object, stuck);
            self.causes(view, object, stuck).into_iter().find_map(|cause| match cause {
                Cause::Stale(id, reason) | Cause::Unreachable(id, reason) if id.name == config => {
                    Some(Victim { object, stuck, reason })
                }
                _ => None,
            })
        };
        self.stuck().filter_map(held).collect()
    }

    /// The victims of a config that the user says is stale, with the deletions that wait for an entry without a name.
    pub fn suspects_of(&self, view: &View, config: &str) -> Vec<Victim<'_>> {
        let unnamed = self
            .stuck()
            .filter(|(object, stuck)| matches!(self.causes(view, object, stuck).as_slice(), [Cause::Unregistered]));
        let reason = || {
            Reason::new("its deletion waits for a hook")
                .assuming(Assumption::of("entry-is-the-cause", "this config's entry is the cause"))
        };
        let mut victims = self.victims(view, config);
        victims.extend(unnamed.map(|(object, stuck)| Victim { object, stuck, reason: reason() }));
        victims
    }
}

/// What shows that a stuck object has tried again with success, if anything can.
pub fn moved(view: &View, object: &Object, stuck: &Stuck) -> Option<Until> {
    let state = match (stuck.handler(), &stuck.condition) {
        (Some(handler), Some(condition)) => State::Lacks(condition.message_path(), stuck.signature(handler)),
        _ if object.deleted.is_none() => return None,
        // A handler that works may go on deferring the deletion, and with good reason.
        (_, condition) => {
            let runtime = RuntimeExtensions::of(view);
            let handlers = runtime.matching(view, &Hook::BEFORE_DELETE, &object.id.namespace);
            let all_dead = handlers.iter().all(|(each, _)| runtime.troubles.contains_key(each.config.name()));
            match condition {
                _ if !all_dead => return None,
                Some(condition) => State::Lacks(condition.message_path(), Hook::BEFORE_DELETE.name.into()),
                None => State::Field(FieldPath::annotation(OK_TO_DELETE), "".into()),
            }
        }
    };
    Some(Until { object: object.id.clone(), state })
}

/// Makes stuck objects retry now: their back-off can be a quarter of an hour.
pub fn retry<'a>(view: &View, stuck: impl IntoIterator<Item = (&'a Arc<Object>, &'a Stuck)>) -> Plan {
    let mut plan = Plan::default();
    for (object, stuck) in stuck {
        plan.steps.push(Step::on(object, Action::Nudge));
        plan.expects.extend(moved(view, object, stuck));
        plan.invalidates_status.push(object.id.clone());
    }
    plan
}

/// These steps, and then [`retry`] for the victims.
pub fn then_retry(view: &View, steps: impl IntoIterator<Item = Step>, victims: &[Victim]) -> Plan {
    let retry = retry(view, victims.iter().map(|victim| (victim.object, victim.stuck)));
    Plan { steps: steps.into_iter().chain(retry.steps).collect(), ..retry }
}

/// The version in which to write a config that does not exist yet.
pub fn config_version<'a>(view: &View<'a>) -> &'a str {
    let is_recent = || view.snapshot.list(&CLUSTER, "").any(|cluster| cluster.version == "v1beta2");
    match view.snapshot.catalog.get(&EXTENSION_CONFIG) {
        Some(resource) => resource.version(),
        None if is_recent() => "v1beta2",
        None => "v1alpha1",
    }
}

/// Clears the entries of a config that is gone. The controller drops entries by name when it sees a deletion, so a
/// placeholder is created and deleted, once for each watch filter.
///
/// An old error looks just like a current one, so the victims retry first, and that may be all it takes.
pub fn eviction(view: &View, name: &str, filters: &BTreeSet<String>, victims: &[Victim]) -> Proposal {
    let (id, version) = (EXTENSION_CONFIG.object("", name), config_version(view));
    let step = |action: Action| Step { action, ..Step::create(id.clone(), version, json!({})) };
    let first = then_retry(view, [], victims);
    let mut steps = Vec::new();
    if !first.expects.is_empty() {
        steps = first.steps;
        steps.push(step(Action::DoneIf(first.expects)));
    }
    let unfiltered = filters.is_empty().then(|| json!({PLACEHOLDER: "true"}));
    for labels in filters.iter().map(|filter| json!({PLACEHOLDER: "true", WATCH_FILTER: filter})).chain(unfiltered) {
        steps.push(step(Action::Create(json!({
            "apiVersion": EXTENSION_CONFIG.api_version(version),
            "kind": EXTENSION_CONFIG.kind,
            "metadata": {"name": name, "labels": labels},
            "spec": {"clientConfig": {"url": NOWHERE}},
        }))));
        steps.push(step(Action::Delete));
    }
    let mut effects = vec![format!("a placeholder {id} exists for a moment")];
    let mut summary = format!("Evict {name} from the controller's registry");
    if !victims.is_empty() {
        effects.push("what is held goes on without the deleted extension's hooks".into());
        summary += ", unless a retry clears the error";
    }
    Proposal::new(Safety::Safe, summary, then_retry(view, steps, victims)).noting(effects)
}

/// The edit without which the controller's event filter would discard the config's deletion.
pub fn preparation(view: &View, runtime: &RuntimeExtensions, config: &Config) -> Option<Step> {
    let object = &config.object;
    let unpause = config.is_paused().then(|| Change::remove(object, FieldPath::annotation(PAUSED)));
    let filters = watch_filters(view);
    let is_watched = object.label(WATCH_FILTER).is_some_and(|value| filters.contains(value));
    let label = filters.first().filter(|_| !is_watched && !config.is_placeholder());
    let label = label.map(|value| Change::set(object, FieldPath::label(WATCH_FILTER), value.as_str()));
    let changes: Vec<Change> = unpause.into_iter().chain(label).collect();
    (!changes.is_empty() && !runtime.is_cold && !is_down(view)).then(|| Step::edit(object, changes))
}

/// The Clusters whose deletion is under way, and would go on without this config's clean-up.
pub fn released<'a>(view: &View, runtime: &'a RuntimeExtensions, config: &Config) -> Vec<&'a ObjectRef> {
    let has_hook = config.handlers.iter().any(|handler| handler.hook == Hook::BEFORE_DELETE.name);
    let waits = |cluster: &&Arc<Object>| {
        has_hook
            && cluster.deleted.is_some()
            && !cluster.annotations.contains_key(OK_TO_DELETE)
            && RuntimeExtensions::selects(view, config, &cluster.id.namespace) > Truth::False
    };
    runtime.clusters.iter().map(|(cluster, _)| cluster).filter(waits).map(|cluster| &cluster.id).collect()
}

/// Deletes a config in a way that the controller notices. That is irreversible if a Cluster that is being deleted goes
/// on without this extension's clean-up.
pub fn remove(view: &View, runtime: &RuntimeExtensions, config: &Config) -> Proposal {
    let (object, delete) = (&config.object, Step::on(&config.object, Action::Delete));
    let mut held: Vec<_> = runtime.victims(view, config.name()).iter().map(|each| (each.object, each.stuck)).collect();
    held.extend(runtime.stuck().filter(|(_, stuck)| stuck.called_config() == Some(config.name())));
    held.sort_by_key(|(object, _)| &object.id);
    held.dedup_by_key(|(object, _)| &object.id);
    let invalidates_status = held.iter().map(|(object, _)| object.id.clone()).collect();
    let mut effects = Vec::new();
    // A controller that is starting lists the configs afresh, and its webhooks, which edits need, may be down.
    let mut plan = if runtime.is_cold || is_down(view) {
        Plan { invalidates_status, ..Plan::of([delete]) }
    } else {
        let prepare = preparation(view, runtime, config);
        // Those that never reached a handler, and need it by name, stay as they are.
        held.retain(|(_, stuck)| !matches!(stuck.symptom, Symptom::Unusable { .. }));
        let retry = retry(view, held);
        Plan { steps: prepare.into_iter().chain([delete]).chain(retry.steps).collect(), invalidates_status, ..retry }
    };
    plan.expects.insert(0, Until { object: object.id.clone(), state: State::Gone });
    let hooks: BTreeSet<&str> = config.handlers.iter().map(|handler| handler.hook.as_str()).collect();
    if !hooks.is_empty() {
        effects.push(format!("its handlers for {} are no longer called", listing(&hooks, 6)));
    }
    let released = released(view, runtime, config);
    if !released.is_empty() {
        let names = listing(&released, 5);
        effects.push(format!("the deletion of {names} goes on without its clean-up, and undo cannot stop that"));
    }
    let safety = if released.is_empty() { Safety::Reversible } else { Safety::Irreversible };
    Proposal::new(safety, format!("Remove {}", config.id()), plan).noting(effects)
}
