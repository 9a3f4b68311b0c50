//! The installers' objects that are swept along with a namespace, a CRD or a manifest, and would prune beyond it.
//!
//! Whoever names a Kustomization means what it deployed. Whoever uninstalls Flux most likely does not.

use std::collections::{BTreeSet, HashSet};

use super::scope::Scope;
use crate::model::ObjectRef;
use crate::waits::deletion::cascade::Cascade;

#[derive(Clone, Debug)]
pub struct Sweep {
    pub installer: ObjectRef,
    /// What goes only because of it.
    pub outside: Vec<ObjectRef>,
    /// It prunes in another cluster.
    pub elsewhere: bool,
    /// A kubectl verb and its flags, which make it leave what it installed. Empty if no pack knows any.
    pub let_go: Vec<String>,
    pub advice: Option<String>,
}

pub fn find(scope: &Scope) -> Vec<Sweep> {
    let cascade = &scope.cascade;
    let (mut seen, swept) = within_request(scope);
    let mut sweeps = Vec::new();
    for installer in swept {
        let Some(pruning) = cascade.pruning(installer) else { continue };
        let outside = reach(cascade, installer, &mut seen);
        if !outside.is_empty() || pruning.elsewhere {
            sweeps.push(Sweep {
                installer: installer.clone(),
                outside,
                elsewhere: pruning.elsewhere,
                let_go: pruning.rule.let_go.clone(),
                advice: pruning.rule.advice.clone(),
            });
        }
    }
    sweeps
}

/// All that goes even if no swept installer prunes, and those installers' objects.
fn within_request<'a>(scope: &Scope<'a>) -> (HashSet<&'a ObjectRef>, BTreeSet<&'a ObjectRef>) {
    let cascade = &scope.cascade;
    let mut within: HashSet<&ObjectRef> = HashSet::new();

    // What is meant: the named objects, and what they own or prune.
    let mut meant: Vec<&ObjectRef> = scope.named.iter().copied().collect();
    let mut incidental: Vec<&ObjectRef> = scope.requested.iter().map(|object| &object.id).collect();
    while let Some(id) = meant.pop() {
        let Some(removal) = cascade.get(id) else { continue };
        if within.insert(id) {
            for (deleted_by, taken) in &removal.takes {
                let list = if deleted_by.is_container() { &mut incidental } else { &mut meant };
                list.push(&taken.id);
            }
        }
    }

    let mut swept = BTreeSet::new();
    while let Some(id) = incidental.pop() {
        let Some(removal) = cascade.get(id) else { continue };
        if !within.insert(id) {
            continue;
        }
        // One that is being deleted prunes whatever this teardown does.
        if cascade.pruning(id).is_some() && removal.object.deleted.is_none() {
            swept.insert(id);
        } else {
            incidental.extend(removal.takes.iter().map(|(_, taken)| &taken.id));
        }
    }
    (within, swept)
}

/// What `start` takes along and is not in `seen` yet.
fn reach<'a>(cascade: &Cascade<'a>, start: &'a ObjectRef, seen: &mut HashSet<&'a ObjectRef>) -> Vec<ObjectRef> {
    let mut found = Vec::new();
    let mut pending = vec![start];
    while let Some(id) = pending.pop() {
        for (_, taken) in cascade.get(id).into_iter().flat_map(|removal| &removal.takes) {
            if seen.insert(&taken.id) {
                found.push(taken.id.clone());
                pending.push(&taken.id);
            }
        }
    }
    found
}
