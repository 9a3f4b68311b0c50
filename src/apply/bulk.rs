//! Deletes many objects at once, and sees by lists that they are gone. A request for each, one after the other, takes
//! minutes on a distant server.

use std::collections::{BTreeMap, HashSet};
use std::sync::OnceLock;

use futures::{StreamExt, stream};
use serde_json::json;

use super::api::Request;
use super::journal::{Effect, Record};
use super::lasting::Made;
use super::{Executor, Failure, Pending};
use crate::model::{GroupKind, ObjectRef, Text};
use crate::plan::{Action, State, Step};

const DELETES_AT_ONCE: usize = 16;
/// From so many objects of a kind in one namespace, a list is cheaper than their GETs.
const MANY_IN_A_NAMESPACE: usize = 8;
/// The same for a list across all namespaces, which may be long.
const MANY_IN_THE_CLUSTER: usize = 100;

/// What lists have shown of the objects that are waited for to go.
#[derive(Default)]
pub(super) struct Listed {
    pub gone: HashSet<ObjectRef>,
    pub still_there: HashSet<ObjectRef>,
}

impl Executor<'_> {
    /// Whether the step may be sent beside its neighbours. A run that has an undo must read and save each object first.
    pub(super) fn is_bulk_deletion(&self, step: &Step) -> bool {
        step.action == Action::Delete && !step.uid.is_empty() && self.recorder().is_some_and(|each| !each.is_undoable())
    }

    /// After a failure no more are begun, and those in flight are seen through.
    pub(super) async fn delete_all(&self, steps: &[Step]) -> Result<(), Failure> {
        let first_failure = OnceLock::new();
        let delete = async |step| {
            if first_failure.get().is_none()
                && let Err(failure) = self.delete_as_seen(step).await
            {
                first_failure.get_or_init(|| failure);
            }
        };
        stream::iter(steps).for_each_concurrent(DELETES_AT_ONCE, &delete).await;
        first_failure.into_inner().map_or(Ok(()), Err)
    }

    /// One request, on the condition that the object is just as the plan saw it. Any other case takes the long way.
    async fn delete_as_seen(&self, step: &Step) -> Result<(), Failure> {
        let seen =
            self.basis.get(&step.target).filter(|seen| seen.uid == step.uid && !seen.resource_version.is_empty());
        let Some(seen) = seen else { return self.delete(step).await };
        if seen.deleted.is_some() {
            self.remember(step, &step.uid, Made::Deleted);
            self.tell(format!("{} is already being deleted", step.target));
            return Ok(());
        }
        let preconditions = json!({"uid": step.uid, "resourceVersion": seen.resource_version});
        let options = json!({"preconditions": preconditions, "propagationPolicy": "Background"});
        let number = self.intend(step, &step.uid, Effect::Delete { saved: None, owners: Vec::new() })?;
        if self.send(step, number, Request::Delete(options)).await.is_err() {
            return self.delete(step).await;
        }
        self.note_deleted(step, &step.uid, number);
        Ok(())
    }

    pub(super) fn note_deleted(&self, step: &Step, uid: &str, number: Option<u32>) {
        if let Some(number) = number {
            self.record(&Record::Written { number, uid: None, stored: Vec::new() });
        }
        self.remember(step, uid, Made::Deleted);
        self.tell(format!("{} deleted", step.target));
    }

    /// Lists the kinds of which many are waited for to go. Where a list fails, its objects are left to their GETs.
    pub(super) async fn list_pending(&self, pending: &[Pending]) -> Listed {
        let mut listed = Listed::default();
        let awaited = pending.iter().filter(|each| each.until.state == State::Gone).map(|each| &each.until.object);
        for (kind, namespace, ids) in worth_listing(awaited) {
            let uids = match self.api.cluster().uids(&kind, &namespace).await {
                Ok(uids) => uids,
                Err(error) if error.is_not_found() => BTreeMap::new(),
                Err(_) => continue,
            };
            for id in ids {
                let is_there = uids.get(id).is_some_and(|uid| !self.is_another_incarnation(id, uid));
                let set = if is_there { &mut listed.still_there } else { &mut listed.gone };
                set.insert(id.clone());
            }
        }
        listed
    }

    /// Whether an object of this name and uid is another than the one that the run deleted, or else saw.
    pub(super) fn is_another_incarnation(&self, id: &ObjectRef, uid: &str) -> bool {
        let written = self.memory().written.get(id).map(|written| written.uid.clone());
        let known = written.or_else(|| Some(self.basis.get(id)?.uid.clone()));
        known.is_some_and(|known| !known.is_empty() && known != uid)
    }
}

/// The lists that are cheaper than GETs, each as a kind and a namespace (empty: all), with the objects that it covers.
fn worth_listing<'a>(ids: impl Iterator<Item = &'a ObjectRef>) -> Vec<(GroupKind, Text, Vec<&'a ObjectRef>)> {
    let mut by_kind: BTreeMap<GroupKind, BTreeMap<&Text, Vec<&ObjectRef>>> = BTreeMap::new();
    for id in ids.filter(|id| id.cluster.is_none()) {
        by_kind.entry(id.group_kind()).or_default().entry(&id.namespace).or_default().push(id);
    }
    let mut lists = Vec::new();
    for (kind, by_namespace) in by_kind {
        let total: usize = by_namespace.values().map(Vec::len).sum();
        if by_namespace.len() > 1 && total >= MANY_IN_THE_CLUSTER {
            lists.push((kind, Text::EMPTY, by_namespace.into_values().flatten().collect()));
            continue;
        }
        for (namespace, ids) in by_namespace {
            if ids.len() >= MANY_IN_A_NAMESPACE {
                lists.push((kind.clone(), namespace.clone(), ids));
            }
        }
    }
    lists
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::kinds;

    #[test]
    fn a_list_takes_the_place_of_many_gets_and_not_of_a_few() {
        let lists = |namespaces: usize, each: usize| -> Vec<String> {
            let pod = |number: usize| kinds::POD.object(format!("n{}", number % namespaces), number.to_string());
            let ids: Vec<ObjectRef> = (0..namespaces * each).map(pod).collect();
            worth_listing(ids.iter()).into_iter().map(|(_, namespace, _)| namespace.to_string()).collect()
        };
        assert_eq!(lists(3, 2), [""; 0]);
        assert_eq!(lists(1, 600), ["n0"]);
        assert_eq!(lists(2, 10), ["n0", "n1"]);
        assert_eq!(lists(600, 1), [""]);
    }
}
