//! Jobs that need something which their installer applies only after they have ended.
//!
//! A sync that is under way says what it waits for, and what it has yet to apply. Of manifests, annotations say both.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use serde_json::Value;

use crate::graph::{EdgeKind, Goal, Node, NodeId, Reason};
use crate::kinds::{Job, Kind, PodInputs};
use crate::model::{Assumption, Depth, Object, ObjectRef, Presence, Truth, View, kinds};
use crate::ownership::named_by;
use crate::packs::deletion::Test;
use crate::packs::installation::{Order, Step, SyncStatus};
use crate::waits::draft::Draft;
use crate::waits::scenario::Inputs;
use crate::waits::subject::Subject;

const FIRST_INSTALL: Assumption =
    Assumption::of("first-install", "the manifests are installed together, and it does not exist yet");
const NOT_THERE: Assumption = Assumption::of("need-absent", "it does not exist; it could not be read");

/// One Job that needs one object from a later step.
struct Inversion {
    job: Arc<Object>,
    needed: ObjectRef,
    /// The installer's object whose sync waits for the Job. `None` for manifests.
    sync: Option<Arc<Object>>,
    /// What it says of the needed object, up to the name of what that waits for.
    words: String,
    doubt: Option<Assumption>,
    advice: Option<String>,
}

impl Inversion {
    fn new(order: &Order, job: &Arc<Object>, needed: ObjectRef, steps: (Step, Step)) -> Inversion {
        let step = if steps.0.phase == steps.1.phase { "wave" } else { "phase" };
        let words = format!("{} applies it in a later {step}, after", order.title);
        Inversion { job: Arc::clone(job), needed, sync: None, words, doubt: None, advice: order.advice.clone() }
    }
}

/// The Jobs, and the installers' objects that wait for them.
pub fn waiters(inputs: &Inputs) -> Vec<Arc<Object>> {
    inversions(inputs).iter().flat_map(|each| each.sync.iter().chain([&each.job])).cloned().collect()
}

pub fn is_waiting(inputs: &Inputs, object: &Object) -> bool {
    let mut syncs = inputs.packs.installation.orders.iter().filter_map(|order| order.sync.as_ref());
    let may_be = object.id.is(&kinds::JOB) || syncs.any(|sync| sync.kinds.iter().any(|kind| object.id.is(kind)));
    may_be && waiters(inputs).iter().any(|waiter| waiter.id == object.id)
}

pub fn expand(inputs: &Inputs, draft: &mut Draft, id: NodeId, object: &Object) {
    let mut awaited: Vec<&ObjectRef> = Vec::new();
    let all = inversions(inputs);
    for inversion in all.iter() {
        let job = &inversion.job;
        if inversion.sync.as_ref().is_some_and(|sync| sync.id == object.id) && !awaited.contains(&&job.id) {
            let reason = Reason::naming("its sync waits for", &job.id);
            draft.wait(id, EdgeKind::Required, Subject::Installation(Arc::clone(job)), reason);
            awaited.push(&job.id);
        }
        if job.id != object.id {
            continue;
        }
        // The needed object is no subject: it does not exist, and the pair of it and this Job is all that is known.
        let needed = draft.waits.graph.add(Node::new(&inversion.needed, Goal::of("applied")).part(&job.id.name));
        let reason = Reason::naming("its pods need", &inversion.needed).assuming_all(inversion.doubt.clone());
        draft.waits.graph.connect(id, EdgeKind::Required, needed, reason);
        let (awaited, words) = match &inversion.sync {
            Some(sync) => (sync, format!("{} the present step of", inversion.words)),
            None => (job, inversion.words.clone()),
        };
        let reason = Reason::naming(words, &awaited.id);
        let edge = draft.wait(needed, EdgeKind::Required, Subject::Installation(Arc::clone(awaited)), reason);
        draft.waits.advice.extend(inversion.advice.clone().map(|advice| (edge, advice)));
    }
}

fn inversions(inputs: &Inputs) -> Rc<Vec<Inversion>> {
    let (view, orders) = (inputs.view, &inputs.packs.installation.orders);
    view.shared(|| {
        let mut found: Vec<Inversion> = Vec::new();
        for order in orders {
            let Some(sync) = &order.sync else { continue };
            for object in sync.kinds.iter().flat_map(|kind| view.list(kind, "", Depth::SelectedFields)) {
                found.extend(in_sync(view, order, sync, object));
            }
        }
        for job in view.snapshot.list(&kinds::JOB, "").filter(|job| is_manifest(job)) {
            // An installer with annotations of its own may heed another's too, so the most specific one counts.
            let meant = orders.iter().filter(|order| order.signs.iter().any(|key| job.annotations.contains_key(key)));
            let order = meant.max_by_key(|order| order.phases.len());
            if let Some(order) = order.filter(|_| found.iter().all(|known| known.job.id != job.id)) {
                found.extend(in_manifests(view, order, job));
            }
        }
        found
    })
}

fn is_manifest(object: &Object) -> bool {
    !object.from_server
}

fn in_manifests(view: &View, order: &Order, job: &Arc<Object>) -> Vec<Inversion> {
    let Some(own) = order.step_of(job) else { return Vec::new() };
    let mut found: Vec<Inversion> = Vec::new();
    for id in PodInputs::needed_by(job) {
        let new = view.snapshot.get(&id).filter(|needed| is_manifest(needed) && needed.replaces.is_none());
        if let Some(later) = new.and_then(|needed| order.step_of(needed)).filter(|step| *step > own) {
            found.push(Inversion { doubt: Some(FIRST_INSTALL), ..Inversion::new(order, job, id, (own, later)) });
        }
    }
    found
}

fn in_sync(view: &View, order: &Order, sync: &SyncStatus, object: &Arc<Object>) -> Vec<Inversion> {
    let mut found: Vec<Inversion> = Vec::new();
    if object.deleted.is_some() || Test::all_hold(&sync.when, object) != Truth::True {
        return found;
    }
    let unapplied = OnceCell::new();
    for entry in sync.awaited.iter().filter_map(|path| path.read(object)).flatten() {
        let id = named_by(&view.snapshot.catalog, &entry, "").filter(|id| id.is(&kinds::JOB));
        // A Job that is not here belongs to a sync into another cluster, or has been cleaned up.
        let Some(job) = id.and_then(|id| view.snapshot.get(&id)) else { continue };
        view.find(&job.id, Depth::SelectedFields);
        // A pod that has started has all that it needs.
        let is_unfinished = Job::of(job).is_some_and(|job| !job.has_succeeded() && !job.has_ready_pod());
        let Some(own) = order.step_of(job).filter(|_| is_unfinished) else { continue };
        for id in PodInputs::needed_by(job) {
            let steps: &HashMap<ObjectRef, Step> = unapplied.get_or_init(|| unapplied_by(view, sync, object));
            let Some(later) = steps.get(&id).copied().filter(|step| *step > own) else { continue };
            let doubt = match view.find(&id, Depth::Metadata) {
                Presence::Found(_) => continue,
                Presence::Absent => None,
                Presence::Unknown => Some(NOT_THERE),
            };
            found.push(Inversion {
                sync: Some(Arc::clone(object)),
                doubt,
                ..Inversion::new(order, job, id, (own, later))
            });
        }
    }
    found
}

fn unapplied_by(view: &View, sync: &SyncStatus, object: &Object) -> HashMap<ObjectRef, Step> {
    let mut steps: HashMap<ObjectRef, Step> = HashMap::new();
    for entry in sync.unapplied.read(object).unwrap_or_default() {
        let wave: Option<i64> =
            sync.wave.select(&entry).and_then(|values| values.first().copied().map_or(Some(0), Value::as_i64));
        if let Some((id, wave)) = named_by(&view.snapshot.catalog, &entry, "").zip(wave) {
            steps.insert(id, Step { phase: 0, wave });
        }
    }
    steps
}
