//! The steps that take a run back. The live objects decide: the journal cannot know whether its last write landed,
//! nor what others have done since.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use super::edit::is_lost;
use super::existence::was_created_by_us;
use super::journal::{Effect, Entry, Fields, Run, Write};
use crate::model::json::has_omissions;
use crate::model::{Json, ObjectRef, Text, kinds};
use crate::plan::managed_fields::{FieldOwner, GiveBack, MANAGER, is_applied};
use crate::plan::patch::{Guard, Patch, holds};
use crate::plan::{Action, Change, Edit, FieldPath, Step};

/// The objects that [`objects`] names, as they are now; `None` for one that is gone.
pub type Live = BTreeMap<ObjectRef, Option<Value>>;

#[derive(Debug, Default)]
pub struct Reversal {
    /// In the order in which they must run.
    pub steps: Vec<Step>,
    /// What cannot be taken back, and why.
    pub left: Vec<String>,
    /// What the steps take with them for good.
    pub losses: Vec<String>,
}

/// What has to be read, with the API version to read it in where that matters.
pub fn objects(run: &Run) -> BTreeMap<ObjectRef, Option<Text>> {
    let fields = run.lasting().filter_map(|entry| entry.write.effect.fields());
    let required = fields.flat_map(|fields| &fields.undo_requires).map(|alive| (alive.object.clone(), None));
    required.chain(run.lasting().map(|entry| (entry.write.object.clone(), Some(entry.write.version.clone())))).collect()
}

/// `all` is every run, for the objects that an undo has brought back under a new uid.
pub fn plan(run: &Run, all: &[Run], live: Live) -> Reversal {
    let creations = all.iter().flat_map(|run| &run.entries).filter(|entry| !entry.write.uid.is_empty());
    let successors = creations.filter_map(|entry| Some((entry.write.uid.clone(), entry.created.clone()?))).collect();
    let own = run.entries.iter().filter_map(|entry| entry.created.clone()).collect();
    let mut planner = Planner { live, successors, own, reversal: Reversal::default() };
    run.lasting().rev().for_each(|entry| planner.reverse(entry));
    planner.reversal
}

/// Whether the opening is in force on this object.
pub fn is_in_force(write: &Write, live: Option<&Value>) -> bool {
    let Some(live) = live.filter(|live| live.text("metadata.uid") == Some(&write.uid)) else { return false };
    let changes = write.effect.fields().map_or(&[][..], |fields| &fields.changes);
    changes.iter().any(|change| holds(change.after.as_ref(), change.path.get(live)))
}

struct Planner {
    /// As they will be after the steps so far. One that a step re-creates has no uid.
    live: Live,
    successors: HashMap<Text, Text>,
    /// The uids of what the run itself created.
    own: HashSet<Text>,
    reversal: Reversal,
}

impl Planner {
    fn reverse(&mut self, entry: &Entry) {
        let write = &entry.write;
        let live = self.live.get(&write.object).cloned().flatten();
        match &write.effect {
            Effect::Create => self.reverse_creation(entry, live),
            // Reversing the creation is all that such an object needs.
            _ if self.own.contains(&write.uid) => (),
            Effect::Delete { saved, owners } => self.reverse_deletion(entry, saved.as_ref(), owners, live),
            Effect::Edit(fields) => self.reverse_edit(entry, fields, live),
            Effect::Open(fields) | Effect::Nudge(fields) if is_in_force(write, live.as_ref()) => {
                self.reverse_edit(entry, fields, live);
            }
            Effect::Open(_) | Effect::Nudge(_) => (),
        }
    }

    fn reverse_creation(&mut self, Entry { write, created, .. }: &Entry, live: Option<Value>) {
        let Some(live) = live.filter(|live| !is_terminating(live)) else { return };
        let is_ours = match created {
            Some(uid) => self.is_incarnation(&live, uid),
            None => was_created_by_us(&live, write.time),
        };
        if !is_ours {
            return;
        }
        if write.object.is(&kinds::NAMESPACE) || write.object.is(&kinds::CRD) {
            self.reversal.losses.push(format!("deleting {} deletes every object in it", write.object));
        }
        self.push(write, uid_of(&live), Action::Delete, None);
    }

    fn reverse_deletion(
        &mut self,
        Entry { write, .. }: &Entry,
        saved: Option<&Value>,
        owners: &[FieldOwner],
        live: Option<Value>,
    ) {
        let give_back = GiveBack { paths: vec![FieldPath::default()], owners: owners.to_vec() };
        match (live, saved) {
            (Some(live), _) if is_terminating(&live) => {
                self.leave(write, "is being deleted, which nothing can stop; undo again when it is gone");
            }
            (Some(live), _) if self.is_incarnation(&live, &write.uid) => (),
            (Some(live), Some(_)) if is_restored(&live) => {
                self.successors.insert(write.uid.clone(), uid_of(&live));
                if !owners.is_empty() {
                    self.give_back(write, uid_of(&live), give_back);
                }
            }
            (Some(_), _) => self.leave(write, "has been created again by someone else"),
            (None, None) => self.leave(write, "held credentials, so it was not saved and cannot be brought back"),
            (None, Some(saved)) => {
                self.successors.insert(write.uid.clone(), Text::EMPTY);
                self.push(write, write.uid.clone(), Action::Create(saved.clone()), Some(saved.clone()));
                if !owners.is_empty() {
                    self.give_back(write, Text::EMPTY, give_back);
                }
            }
        }
    }

    fn reverse_edit(&mut self, Entry { write, .. }: &Entry, fields: &Fields, live: Option<Value>) {
        let lost_finalizers = "a finalizer that was removed from an object in deletion cannot be put back";
        let ends_a_finalizer = fields.changes.iter().any(removes_a_finalizer);
        let live = match live {
            // A status belongs to its controller, which has moved on.
            None if fields.status => return,
            None if ends_a_finalizer => return self.leave(write, &format!("is gone: {lost_finalizers}")),
            None => return self.leave(write, "is gone"),
            Some(live) if !self.is_incarnation(&live, &write.uid) => {
                return self.leave(write, "has been replaced by another of that name");
            }
            Some(live) => live,
        };
        let (mut changes, mut obstacles, mut copy) = (Vec::new(), Vec::new(), live.clone());
        // The fields that will have their old values, whether or not that takes a write.
        let mut restored: Vec<FieldPath> = fields.undo.iter().map(|change| change.path.clone()).collect();
        let is_spelled_out = |change: &&Change| fields.undo.iter().any(|each| each.path == change.path);
        for change in fields.changes.iter().rev().filter(|change| !is_spelled_out(change)) {
            let current = change.path.get(&copy);
            let back = Change { before: current.cloned(), ..change.reversed() };
            if change.is_restart() {
                // The old value would not bring the old pods back: it would restart the workload once more.
                continue;
            } else if change.before.as_ref().is_some_and(has_omissions) {
                obstacles.push(format!("{} may hold credentials, so it was not saved", change.path));
            } else if holds(change.before.as_ref(), current) {
                restored.push(change.path.clone());
            } else if removes_a_finalizer(change) && is_terminating(&live) {
                obstacles.push(format!("{}: {lost_finalizers}", change.path));
            } else if holds(change.after.as_ref(), current) && back.path.set(&mut copy, back.after.clone()) {
                restored.push(change.path.clone());
                changes.push(back);
            } else if !fields.status {
                obstacles.push(format!("someone has changed {} since", change.path));
            }
        }
        if !changes.is_empty() {
            let required = fields.undo_requires.iter();
            obstacles.extend(required.filter_map(|alive| {
                let lost = is_lost(self.live.get(&alive.object).and_then(Option::as_ref), &alive.uid)?;
                Some(format!("it would refer to {}, which {lost}", alive.object))
            }));
        }
        let is_indivisible = !fields.undo.is_empty() || !fields.undo_requires.is_empty();
        let is_blocked = is_indivisible && !obstacles.is_empty();
        self.reversal.left.extend(obstacles.into_iter().map(|obstacle| format!("{}: {obstacle}", write.object)));
        if is_blocked {
            return;
        }
        let give_back = GiveBack { paths: restored, owners: fields.owners.clone() };
        let has_fields_to_return = !fields.status && (is_applied(&live) || !fields.owners.is_empty());
        if changes.is_empty() {
            // An earlier undo may have been killed between the values and their owners.
            if has_fields_to_return && give_back.entries(&live).is_some() {
                self.give_back(write, uid_of(&live), give_back);
            }
            return;
        }
        changes.extend(fields.undo.iter().map(|each| Change { before: each.path.get(&live).cloned(), ..each.clone() }));
        let edit = Edit {
            is_taken_over: false,
            changes,
            status: fields.status,
            requires: fields.undo_requires.clone(),
            undo_requires: fields.requires.clone(),
            undo: fields.redo.clone(),
            places: fields.places.clone(),
            repeat_until: None,
        };
        let result = Patch::new(&live, &edit, Guard::Names).map_or(copy, |patch| patch.result);
        self.push(write, uid_of(&live), Action::Edit(edit), Some(result));
        if has_fields_to_return {
            self.give_back(write, uid_of(&live), give_back);
        }
    }

    fn give_back(&mut self, write: &Write, uid: Text, give_back: GiveBack) {
        let (target, version) = (write.object.clone(), write.version.clone());
        self.reversal.steps.push(Step { target, version, uid, action: Action::GiveBack(give_back) });
    }

    /// Whether this is the object with that uid, or what an undo has made of it.
    fn is_incarnation(&self, live: &Value, uid: &Text) -> bool {
        let line = std::iter::successors(Some(uid), |uid| self.successors.get(*uid));
        line.take(self.successors.len() + 1).any(|uid| *uid == uid_of(live))
    }

    fn push(&mut self, write: &Write, uid: Text, action: Action, result: Option<Value>) {
        self.reversal.steps.push(Step { target: write.object.clone(), version: write.version.clone(), uid, action });
        self.live.insert(write.object.clone(), result);
    }

    fn leave(&mut self, write: &Write, why: &str) {
        let line = format!("{} {why}", write.object);
        if !self.reversal.left.contains(&line) {
            self.reversal.left.push(line);
        }
    }
}

/// Whether an undo that was killed before the server's answer has brought the object back.
fn is_restored(live: &Value) -> bool {
    live.list("metadata.managedFields").iter().any(|each| each.text("manager") == Some(MANAGER))
}

fn uid_of(live: &Value) -> Text {
    live.text("metadata.uid").unwrap_or_default().into()
}

fn is_terminating(live: &Value) -> bool {
    live.text("metadata.deletionTimestamp").is_some()
}

fn removes_a_finalizer(change: &Change) -> bool {
    change.path.0.starts_with(&FieldPath::of("metadata.finalizers").0) && change.before.is_some()
}

#[cfg(test)]
mod tests;
