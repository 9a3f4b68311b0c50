//! A Cluster, as far as hooks concern it.

use super::{CLUSTER_CLASS, Condition, Hook, OK_TO_DELETE, PAUSED, Stuck, Symptom};
use crate::model::{Json, Object, ObjectRef};

#[derive(Debug)]
pub struct Cluster {
    /// Hooks run only for a Cluster that has a class.
    pub class: Option<ObjectRef>,
    pub stuck: Option<Stuck>,
    /// Whether the error of its class holds it too.
    pub waits_for_class: bool,
}

impl Cluster {
    pub fn of(object: &Object) -> Cluster {
        let topology = object.json().at("spec.topology");
        let namespace = topology.text("classRef.namespace").or(topology.text("classNamespace"));
        let namespace = namespace.filter(|name| !name.is_empty()).unwrap_or(&object.id.namespace);
        let name = topology.text("classRef.name").or(topology.text("class"));
        let conditions = Condition::all(object);
        let condition = |name: &str| conditions.iter().find(|each| each.name == name);
        let reconciled = condition("TopologyReconciled");
        let paused = object.annotations.contains_key(PAUSED) || object.json().at("spec.paused") == true;
        let stuck = match reconciled.and_then(Stuck::read) {
            _ if paused || !object.from_server || name.is_none() => None,
            stuck if object.deleted.is_none() => stuck,
            _ if object.annotations.contains_key(OK_TO_DELETE) => None,
            // An error from before the deletion began says nothing about it.
            Some(stuck) if stuck.hook == Some(&Hook::BEFORE_DELETE) => Some(stuck),
            _ => unexplained(condition("Deleting")),
        };
        Cluster {
            class: name.map(|name| CLUSTER_CLASS.object(namespace, name)),
            stuck,
            waits_for_class: reconciled.is_some_and(|each| each.message.contains("ClusterClass is not successfully")),
        }
    }
}

/// Before v1.9 there is no `Deleting` condition to say which stage the deletion is in.
fn unexplained(deleting: Option<&Condition>) -> Option<Stuck> {
    let deleting = deleting.filter(|condition| condition.is_true());
    let waits = deleting.is_none_or(|condition| condition.reason == "WaitingForBeforeDeleteHook");
    waits.then(|| Stuck {
        symptom: Symptom::Unexplained,
        hook: Some(&Hook::BEFORE_DELETE),
        condition: deleting.cloned(),
    })
}
