//! Releases whose last operation has not ended. The installer runs outside the cluster, so only time shows whether it
//! has died.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use crate::graph::{NodeId, Reason};
use crate::kinds::{Job, Kind};
use crate::model::prose::{age, shell};
use crate::model::{Assumption, Depth, Object, ObjectRef, Truth, View, kinds};
use crate::ownership::{Owner, Records, any_holds, identify};
use crate::packs::installation::Lock;
use crate::packs::matches_pattern;
use crate::packs::ownership::Record;
use crate::waits::cause::{BlockReason, Cause};
use crate::waits::draft::Draft;
use crate::waits::scenario::Inputs;

/// After this long, no timeout that someone may have chosen explains the wait.
const CERTAIN_AFTER: SignedDuration = SignedDuration::from_hours(2);
/// Whoever sets `--stuck-after` below its default wants an answer sooner than a pack would give one.
const USUAL_STUCK_AFTER: SignedDuration = SignedDuration::from_mins(1);
const NOT_RUNNING: Assumption = Assumption::of(
    "installer-not-running",
    "the command that began it has died, and is not waiting with a long timeout",
);

pub struct LockedRelease {
    pub owner: Owner,
    /// Its last record.
    pub record: Arc<Object>,
    pub revision: u64,
    /// The last revision that was completed.
    good_revision: Option<u64>,
    /// The position of its entry in the packs' `locks`.
    lock: usize,
}

/// They are picked by the labels of their records, so that nothing is fetched for a release that is in order.
pub fn locked_releases(inputs: &Inputs) -> Rc<Vec<LockedRelease>> {
    inputs.view.shared(|| {
        let mut releases: Vec<LockedRelease> = Vec::new();
        for (position, lock) in inputs.packs.installation.locks.iter().enumerate() {
            let Some(installer) = inputs.packs.ownership.installer(&lock.installer) else { continue };
            for record in &installer.records {
                for ((namespace, name), history) in histories(inputs.view, record) {
                    let Some((revision, last)) = history.last_key_value() else { continue };
                    let state = last.label(&lock.label).unwrap_or_default();
                    if last.deleted.is_some() || !lock.states.iter().any(|pattern| matches_pattern(pattern, state)) {
                        continue;
                    }
                    let good = history.iter().rev().find(|(_, each)| any_holds(&record.in_force, each));
                    releases.push(LockedRelease {
                        owner: Owner::new(installer, namespace, name),
                        record: Arc::clone(last),
                        revision: *revision,
                        good_revision: good.map(|(revision, _)| *revision),
                        lock: position,
                    });
                }
            }
        }
        releases
    })
}

/// The records of one owner, by revision.
type History<'a> = BTreeMap<u64, &'a Arc<Object>>;

/// By the namespace and the name of the owner.
fn histories<'a>(view: &View<'a>, record: &'a Record) -> BTreeMap<(&'a str, &'a str), History<'a>> {
    let mut histories: BTreeMap<(&str, &str), History> = BTreeMap::new();
    for object in record.kinds.iter().flat_map(|kind| view.list(kind, "", Depth::Metadata)) {
        let Some(variables) = identify(record, object) else { continue };
        let revision = variables.get("revision").and_then(|text| text.parse().ok());
        if let Some((name, revision)) = variables.get("name").zip(revision) {
            histories.entry((&object.id.namespace, name)).or_default().insert(revision, object);
        }
    }
    histories
}

pub fn holds(inputs: &Inputs, record: &Object) -> bool {
    let may_be_one = record.id.is(&kinds::SECRET) || record.id.is(&kinds::CONFIG_MAP);
    may_be_one && locked_releases(inputs).iter().any(|release| release.record.id == record.id)
}

pub fn expand(inputs: &Inputs, draft: &mut Draft, id: NodeId, record: &Object) {
    let releases = locked_releases(inputs);
    let Some(release) = releases.iter().find(|release| release.record.id == record.id) else { return };
    let Some(lock) = inputs.packs.installation.locks.get(release.lock) else { return };
    let (view, held) = (inputs.view, draft.waits.graph.node(id).clone());
    let state = record.label(&lock.label).unwrap_or_default();
    let changed = last_change(lock, record);
    let mut reason = Reason::new(format!("revision {} is {state}", release.revision));
    reason.evidence.extend(changed.map(|time| format!("Its record last changed {} ago", age(time, view.now))));
    reason.evidence.push(format!("Until that ends, an upgrade fails with: {}", lock.refusal));

    let mut patience = inputs.stuck_after;
    if patience >= USUAL_STUCK_AFTER {
        patience = patience.max(SignedDuration::from_mins(lock.minutes.into()));
    }
    let idle = changed.map(|time| view.now.duration_since(time).max(SignedDuration::ZERO));
    if idle.is_some_and(|idle| idle < patience) {
        reason.evidence.push("The operation may well be running still".to_owned());
        return draft.blame(Cause::of(held, BlockReason::Delayed, reason));
    }

    let hook = running_hook(view, lock, record);
    reason.evidence.extend(hook.map(|job| format!("{job} may be its hook, and has not ended")));
    let driver = driver_of(inputs, &release.owner);
    if idle.is_none_or(|idle| idle < CERTAIN_AFTER) || hook.is_some() {
        reason = reason.assuming(NOT_RUNNING);
    }
    let advice = match driver {
        Some(driver) => {
            format!("{driver} drives it, and ends such a state by itself: see why that does not reconcile.")
        }
        None => rollback(lock, release),
    };
    draft.blame(Cause::of(held, BlockReason::Abandoned, reason).advising([advice]));
}

fn last_change(lock: &Lock, record: &Object) -> Option<Timestamp> {
    let seconds = lock.changed_label.as_ref().and_then(|key| record.label(key)?.parse().ok());
    record.created.max(seconds.and_then(|seconds| Timestamp::from_second(seconds).ok()))
}

/// Hooks bear no mark of their release, so this is any in its namespace that is no older than the record.
fn running_hook<'a>(view: &View<'a>, lock: &Lock, record: &Object) -> Option<&'a ObjectRef> {
    for job in view.list(&kinds::JOB, &record.id.namespace, Depth::Metadata) {
        if job.created >= record.created && any_holds(&lock.hooks, job) {
            view.find(&job.id, Depth::SelectedFields);
            if Job::of(job).is_some_and(|job| job.wants_pods()) {
                return Some(&job.id);
            }
        }
    }
    None
}

fn driver_of(inputs: &Inputs, release: &Owner) -> Option<Owner> {
    let records = Records::read(inputs.view, &inputs.packs.ownership);
    records.owners().find(|owner| records.drives(owner, release) == Truth::True)
}

/// A release that was never completed is rolled back to the pending revision itself. An uninstall would delete data.
fn rollback(lock: &Lock, release: &LockedRelease) -> String {
    let (owner, revision) = (&release.owner, release.good_revision.unwrap_or(release.revision).to_string());
    let command = shell(lock.rollback.iter().map(|word| {
        word.replace("{revision}", &revision).replace("{namespace}", &owner.namespace).replace("{name}", &owner.name)
    }));
    match release.good_revision {
        Some(_) => format!("If nothing is at work on it, go back to the last good revision: {command}"),
        None => format!("If nothing is at work on it, apply this revision again, without its install hooks: {command}"),
    }
}
