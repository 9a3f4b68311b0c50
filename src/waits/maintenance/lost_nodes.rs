//! The pods and volumes that a node holds while it is down. Only its kubelet can confirm that they are free.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{DRAINED, READY, Story, leftovers, node_of, ready};
use crate::disruption::strength::is_drained;
use crate::graph::{Goal, Node, Reason};
use crate::kinds::{self as views, Attachment, Job, Kind, NodeOutage, NodeScheduling, Pod, Scheduling, Taint, Volume};
use crate::model::prose::{age, count};
use crate::model::{Depth, Object, ObjectRef, Presence, Text, Truth, View, kinds};
use crate::waits::cause::{BlockReason, Cause};
use crate::waits::scenario::Inputs;

/// The taint by which an administrator says that a node is off, so that its pods and volumes may be taken from it.
pub const OUT_OF_SERVICE: &str = "node.kubernetes.io/out-of-service";
const JOB_TRACKING: &str = "batch.kubernetes.io/job-tracking";
const EVICTING: Taint = Taint::of("node.kubernetes.io/unreachable", "NoExecute");

pub struct HeldPod {
    pub pod: Arc<Object>,
    /// The workload that lacks a pod for as long as this one is there.
    pub unreplaced: Option<ObjectRef>,
    /// A new pod that gets no node for as long as this one is there.
    pub keeps_out: Option<ObjectRef>,
}

pub struct HeldVolume {
    pub attachment: ObjectRef,
    pub volume: ObjectRef,
    /// A pod on another node that waits for it.
    pub wanted_by: Option<ObjectRef>,
}

pub struct Loss {
    pub node: Arc<Object>,
    pub is_cordoned: bool,
    is_silent: bool,
    since: Option<Timestamp>,
    /// What was seen of the node, as a sentence.
    pub state: String,
    pub pods: Vec<HeldPod>,
    pub volumes: Vec<HeldVolume>,
}

/// `Some` for a node that is down and not fenced. One of an earlier release's snapshot is not judged.
pub fn down(node: &Object) -> Option<NodeScheduling> {
    if views::Node::of(node)?.is_ready() != Some(false) {
        return None;
    }
    NodeScheduling::of(node).filter(|_| !is_fenced(node))
}

pub fn is_fenced(node: &Object) -> bool {
    NodeScheduling::of(node).is_some_and(|fields| fields.taints.iter().any(|taint| taint.key == OUT_OF_SERVICE))
}

/// Other finalizers hold the pod too, which other rules report. A Job removes its own once the pod has stopped.
pub fn waits_only_for_its_kubelet(pod: &Object) -> bool {
    pod.finalizers.iter().all(|finalizer| finalizer == JOB_TRACKING)
}

/// They depend on how long counts as stuck, and one view may be asked with several such times.
#[derive(Default)]
struct Losses(RefCell<BTreeMap<SignedDuration, Rc<Vec<Loss>>>>);

/// The nodes that are down and hold something for longer than a node takes to restart.
pub fn all(inputs: &Inputs) -> Rc<Vec<Loss>> {
    let losses = inputs.view.shared(Losses::default);
    let mut by_patience = losses.0.borrow_mut();
    Rc::clone(by_patience.entry(inputs.stuck_after).or_insert_with(|| Rc::new(find(inputs))))
}

fn find(inputs: &Inputs) -> Vec<Loss> {
    let view = inputs.view;
    let mut losses: BTreeMap<ObjectRef, Loss> = BTreeMap::new();
    for node in view.list(&kinds::NODE, "", Depth::SelectedFields) {
        if let Some(fields) = down(node) {
            losses.insert(node.id.clone(), Loss::of(view, node, fields.is_cordoned));
        }
    }
    if losses.is_empty() {
        return Vec::new();
    }
    let mut starting: Vec<&Arc<Object>> = Vec::new();
    let mut unplaced: Vec<&Arc<Object>> = Vec::new();
    for pod in view.list(&kinds::POD, "", Depth::SelectedFields) {
        let Some(node) = node_of(pod) else {
            if pod.deleted.is_none() && Pod::of(pod).is_some_and(|pod| pod.is_unschedulable()) {
                unplaced.push(pod);
            }
            continue;
        };
        match losses.get_mut(&node) {
            Some(loss) => loss.add_pod(inputs, pod),
            None if pod.deleted.is_none() && Pod::of(pod).is_some_and(|pod| pod.is_pending()) => starting.push(pod),
            None => {}
        }
    }
    let terminating = losses.values().flat_map(|loss| &loss.pods).filter(|held| held.pod.deleted.is_some());
    let kept_out = leftovers::keeping_out(view, terminating.map(|held| &held.pod), &unplaced);
    for held in losses.values_mut().flat_map(|loss| &mut loss.pods) {
        held.keeps_out = kept_out.get(&held.pod.id).cloned();
    }
    let wanted = wanted_volumes(view, &starting);
    for object in view.list(&kinds::VOLUME_ATTACHMENT, "", Depth::SelectedFields) {
        let Some(Attachment { node: Ok(node), volume: Ok(volume), is_attached: Ok(true) }) = Attachment::parse(object)
        else {
            continue;
        };
        if let Some(loss) = losses.get_mut(&kinds::NODE.object("", node)) {
            let wanted_by = wanted.get(&volume).cloned();
            let volume = kinds::PERSISTENT_VOLUME.object("", volume);
            loss.volumes.push(HeldVolume { attachment: object.id.clone(), volume, wanted_by });
        }
    }
    let is_holding = |loss: &Loss| {
        let is_overdue = loss.since.is_none_or(|since| inputs.has_lasted(view.now.duration_since(since)));
        !loss.pods.is_empty() || (is_overdue && loss.volumes.iter().any(|volume| volume.wanted_by.is_some()))
    };
    losses.into_values().filter(is_holding).collect()
}

/// By name, the volumes that these pods need to have to themselves.
fn wanted_volumes(view: &View, starting: &[&Arc<Object>]) -> BTreeMap<Text, ObjectRef> {
    let mut wanted = BTreeMap::new();
    for object in starting {
        let Some(pod) = Pod::of(object) else { continue };
        for claim in pod.spec.claims() {
            if let Some((stored, volume)) = Volume::behind(view, &object.id.namespace, claim)
                && volume.attaches_to_one_node(view)
            {
                wanted.insert(stored.id.name.clone(), object.id.clone());
            }
        }
    }
    wanted
}

/// Why a pod does not get its volume or its place, if a lost node has that.
pub(super) fn story_of_pod(inputs: &Inputs, pod: &ObjectRef) -> Story {
    for loss in all(inputs).iter() {
        if let Some(held) = loss.volumes.iter().find(|held| held.wanted_by.as_ref() == Some(pod)) {
            return loss.story_of_volume(held);
        }
        if let Some(held) = loss.pods.iter().find(|held| held.keeps_out.as_ref() == Some(pod)) {
            return loss.story(held);
        }
    }
    Story::default()
}

impl HeldPod {
    pub fn is_awaited(&self) -> bool {
        self.unreplaced.is_some() || self.keeps_out.is_some()
    }
}

impl Loss {
    fn of(view: &View, node: &Arc<Object>, is_cordoned: bool) -> Loss {
        let outage = NodeOutage::parse(node);
        let is_silent = outage.as_ref().is_some_and(NodeOutage::is_silent);
        let since = outage.and_then(|outage| outage.since());
        let mut state = format!("{} {}", node.id, if is_silent { "has stopped reporting" } else { "is not ready" });
        if let Some(since) = since {
            state += &format!(" ({} ago)", age(since, view.now));
        }
        Loss { node: Arc::clone(node), is_cordoned, is_silent, since, state, pods: Vec::new(), volumes: Vec::new() }
    }

    fn add_pod(&mut self, inputs: &Inputs, pod: &Arc<Object>) {
        let view = inputs.view;
        let is_held = match pod.deleted {
            Some(due) => waits_only_for_its_kubelet(pod) && inputs.has_lasted(view.now.duration_since(due)),
            None => is_drained(pod) && Pod::is_active(pod) == Truth::True && self.is_never_evicted(inputs, pod),
        };
        if !is_held {
            return;
        }
        let mut unreplaced = None;
        if let Some(owner) = pod.controller() {
            let id = view.owner_id(&pod.id, owner);
            if (pod.deleted.is_none() || waits_for_terminating_pods(view, &id))
                && !matches!(view.find(&id, Depth::SelectedFields), Presence::Absent)
                && is_still_wanted(view, &id, pod)
            {
                let maker = views::maker(view, pod);
                unreplaced = Some(if maker.id == pod.id { id } else { maker.id.clone() });
            }
        }
        self.pods.push(HeldPod { pod: Arc::clone(pod), unreplaced, keeps_out: None });
    }

    /// It tolerates the outage without a limit, or is past its limit: evictions stop when much of a zone is down.
    fn is_never_evicted(&self, inputs: &Inputs, pod: &Object) -> bool {
        let (Some(since), Some(spec), true) = (self.since, Scheduling::of(pod), self.is_silent) else { return false };
        let limits = spec.tolerations.iter().filter(|toleration| toleration.covers(&EVICTING));
        // Without a limit, it is given the time that other pods have by default.
        let seconds = limits.filter_map(|toleration| toleration.seconds).min().unwrap_or(300);
        let tolerated = SignedDuration::from_secs(seconds.max(0));
        inputs.has_lasted(inputs.view.now.duration_since(since).saturating_sub(tolerated))
    }

    /// Whether more than the leftover objects wait for the node.
    pub fn is_stuck(&self) -> bool {
        self.pods.iter().any(|held| held.is_awaited() || (self.is_cordoned && is_drained(&held.pod)))
            || self.volumes.iter().any(|held| held.wanted_by.is_some())
    }

    fn cause(&self, held: Node, words: &'static str) -> Cause {
        let reason = Reason::naming(words, &self.node.id).noting([self.state.clone()]);
        Cause::of(held, BlockReason::NodeLost, reason).on(&self.node.id, READY)
    }

    pub(super) fn cause_of_node(&self) -> Cause {
        let holds = format!("it is down, and holds {} that only its kubelet can release", self.holdings());
        Cause::of(Node::new(&self.node.id, DRAINED), BlockReason::NodeLost, Reason::new(holds))
            .noting([self.state.clone()])
    }

    /// `2 pods and 1 volume`.
    pub fn holdings(&self) -> String {
        match (self.pods.len(), self.volumes.len()) {
            (pods, 0) => count(pods, "pod"),
            (0, volumes) => count(volumes, "volume"),
            (pods, volumes) => format!("{} and {}", count(pods, "pod"), count(volumes, "volume")),
        }
    }

    pub fn story(&self, held: &HeldPod) -> Story {
        let (mut story, pod) = (Story::default(), Node::new(&held.pod.id, Goal::of("stopped")));
        if let Some(workload) = &held.unreplaced {
            story.link(&Node::new(workload, Goal::RUNNING), "it makes no pod in the place of", &pod);
        }
        if let Some(new) = &held.keeps_out {
            story.link(&ready(new), "it gets no node while there is still", &pod);
        }
        let words = match held.pod.deleted {
            Some(_) => "its end must be confirmed by the kubelet of",
            None => "nothing evicts it from",
        };
        story.causes.push(self.cause(pod, words));
        story
    }

    pub fn story_of_volume(&self, held: &HeldVolume) -> Story {
        let (mut story, volume) = (Story::default(), Node::new(&held.volume, Goal::of("detached")));
        if let Some(pod) = &held.wanted_by {
            story.link(&ready(pod), "it mounts", &volume);
        }
        story.causes.push(self.cause(volume, "it is still attached to"));
        story
    }
}

/// Other controllers make a new pod as soon as the old one is deleted.
fn waits_for_terminating_pods(view: &View, controller: &ObjectRef) -> bool {
    if !controller.is(&kinds::JOB) {
        return controller.kind == "StatefulSet";
    }
    let job = view.find(controller, Depth::SelectedFields).found().and_then(|object| Job::of(object));
    job.is_some_and(|job| job.wants_pods() && job.waits_for_old_pods() == Ok(true))
}

/// False for the pod of a StatefulSet that was scaled down past it.
fn is_still_wanted(view: &View, controller: &ObjectRef, pod: &Object) -> bool {
    let set = view.snapshot.get(controller).filter(|_| controller.is(&kinds::STATEFUL_SET));
    let ordinal = pod.id.name.rsplit('-').next().and_then(|number| number.parse::<i64>().ok());
    match (set.and_then(|set| views::Workload::of(set)), ordinal) {
        (Some(set), Some(ordinal)) => set.ordinals.contains(&ordinal),
        _ => true,
    }
}
