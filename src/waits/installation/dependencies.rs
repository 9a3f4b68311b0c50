//! Installers' objects that wait for others to be ready.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::Value;

use crate::graph::{EdgeKind, Goal, NodeId, Reason};
use crate::model::{Assumption, Depth, GroupKind, Json, Object, ObjectRef, Presence, Truth};
use crate::ownership::{Owner, marks};
use crate::packs::deletion::Test;
use crate::packs::installation::Dependencies;
use crate::waits::cause::{BlockReason, Cause};
use crate::waits::draft::Draft;
use crate::waits::scenario::{Inputs, Scenario};
use crate::waits::subject::Subject;

const RECONCILED_AGAIN: Assumption =
    Assumption::of("reconciled-again", "what is ready now has to be reconciled again, as at a new revision");
const ASKS_FOR_READINESS: Assumption =
    Assumption::of("asks-for-readiness", "the dependency's own expression asks for no less than readiness");
const NOT_COMING: Assumption = Assumption::of("dependency-not-coming", "nothing is about to create it");

struct Dependency<'a> {
    id: ObjectRef,
    rule: &'a Dependencies,
    is_weakened: bool,
}

/// The objects that depend on others.
pub fn dependents(inputs: &Inputs) -> Vec<Arc<Object>> {
    let mut objects: Vec<Arc<Object>> = Vec::new();
    for kind in kinds(inputs) {
        let all = inputs.view.list(kind, "", Depth::SelectedFields);
        objects.extend(all.filter(|object| !dependencies(inputs, object).is_empty()).cloned());
    }
    objects
}

/// Whether the object is not ready, and neither is something that it depends on.
pub fn is_waiting(inputs: &Inputs, object: &Object) -> bool {
    let is_unmet = |each: &Dependency| match inputs.view.find(&each.id, Depth::SelectedFields) {
        Presence::Found(other) => readiness(inputs, other) != Truth::True,
        Presence::Absent => true,
        Presence::Unknown => false,
    };
    readiness(inputs, object) != Truth::True && dependencies(inputs, object).iter().any(is_unmet)
}

pub fn expand(inputs: &Inputs, scenario: &Scenario, draft: &mut Draft, id: NodeId, object: &Object) {
    let is_ready = readiness(inputs, object) == Truth::True;
    for dependency in dependencies(inputs, object) {
        let reason = Reason::naming(dependency.rule.reason.as_str(), &dependency.id);
        let other = match inputs.view.find(&dependency.id, Depth::SelectedFields) {
            Presence::Found(other) => other,
            Presence::Absent if !is_ready => {
                let reason = reason.noting([format!("{} does not exist", dependency.id)]).assuming(NOT_COMING);
                let cause = Cause::of(draft.waits.graph.node(id).clone(), BlockReason::Lacking, reason);
                draft.blame(cause.on(&dependency.id, Goal::INSTALLED));
                continue;
            }
            Presence::Absent | Presence::Unknown => continue,
        };
        let is_met = readiness(inputs, other) != Truth::False;
        let subject = match scenario {
            Scenario::ColdStart => Subject::Installation(Arc::clone(other)),
            _ if is_met => continue,
            _ if is_waiting(inputs, other) => Subject::Installation(Arc::clone(other)),
            _ => Subject::Working(Arc::clone(other)),
        };
        let reason = reason.assuming_all(is_met.then_some(RECONCILED_AGAIN));
        let reason = reason.assuming_all(dependency.is_weakened.then_some(ASKS_FOR_READINESS));
        let edge = draft.wait(id, EdgeKind::Required, subject, reason);
        draft.waits.advice.extend(dependency.rule.advice.clone().map(|advice| (edge, advice)));
    }
}

fn kinds<'a>(inputs: &Inputs<'a>) -> BTreeSet<&'a GroupKind> {
    inputs.packs.installation.dependencies.iter().flat_map(|rule| &rule.kinds).collect()
}

fn rules_for<'a>(inputs: &Inputs<'a>, id: &ObjectRef) -> Vec<&'a Dependencies> {
    inputs.packs.installation.dependencies.iter().filter(|rule| rule.kinds.iter().any(|kind| id.is(kind))).collect()
}

/// A manifest has no status, and so is not ready. One that is laid over an object is as ready as that.
fn readiness(inputs: &Inputs, object: &Object) -> Truth {
    let object = object.replaces.as_deref().unwrap_or(object);
    rules_for(inputs, &object.id).last().map_or(Truth::Unknown, |rule| Test::all_hold(&rule.ready, object))
}

/// Only those on installers' objects, since nothing else can wait in turn.
fn dependencies<'a>(inputs: &Inputs<'a>, object: &Object) -> Vec<Dependency<'a>> {
    let mut found: Vec<Dependency> = Vec::new();
    for rule in rules_for(inputs, &object.id) {
        if object.deleted.is_some() || Test::all_hold(&rule.when, object) != Truth::True {
            continue;
        }
        for entry in rule.field.iter().filter_map(|path| path.read(object)).flatten() {
            let Some(id) = target(inputs, object, &entry) else { continue };
            let is_weakened = rule.weakened_by.iter().any(|path| path.select(&entry).is_none_or(|set| !set.is_empty()));
            found.push(Dependency { id, rule, is_weakened });
        }
        if rule.marked {
            found.extend(applied_by(inputs, object).into_iter().map(|id| Dependency { id, rule, is_weakened: false }));
        }
    }
    found
}

fn target(inputs: &Inputs, object: &Object, entry: &Value) -> Option<ObjectRef> {
    let name = entry.text("name").filter(|name| !name.is_empty())?;
    let namespace = entry.text("namespace").filter(|namespace| !namespace.is_empty()).unwrap_or(&object.id.namespace);
    let Some(written) = entry.text("kind") else { return Some(object.id.group_kind().object(namespace, name)) };
    let group = entry.text("apiVersion").and_then(|text| text.split('/').next());
    let kind =
        kinds(inputs).into_iter().find(|kind| kind.kind == written && group.is_none_or(|it| kind.group == it))?;
    // An installer leaves its own object out of the checks that name a kind.
    Some(kind.object(namespace, name)).filter(|id| *id != object.id)
}

/// The other installers' objects that bear this one's mark.
fn applied_by(inputs: &Inputs, object: &Object) -> Vec<ObjectRef> {
    struct ByOwner(HashMap<ObjectRef, Vec<ObjectRef>>);
    let index = inputs.view.shared(|| {
        let mut index: HashMap<ObjectRef, Vec<ObjectRef>> = HashMap::new();
        for other in kinds(inputs).into_iter().flat_map(|kind| inputs.view.snapshot.list(kind, "")) {
            for owner in marks::read(&inputs.packs.ownership, other).iter().filter_map(Owner::id) {
                if owner != other.id {
                    index.entry(owner).or_default().push(other.id.clone());
                }
            }
        }
        ByOwner(index)
    });
    index.0.get(&object.id).cloned().unwrap_or_default()
}
