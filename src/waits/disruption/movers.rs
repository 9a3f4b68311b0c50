//! A pod that has to move: what its going needs, and what would take its place.
//!
//! Pods with one controller and the same labels are alike, so most of this is worked out once for all of them.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use super::doubt::Doubt;
use super::needs::Gate;
use super::owners::{Maker, Owner};
use super::removal::{NODE_CONTROLLER, POD_COLLECTOR, Removal};
use super::setting::Setting;
use super::{Action, hindrances};
use crate::admission::{Phase as AdmissionPhase, Webhooks};
use crate::disruption::budget::{Budgets, Scale};
use crate::disruption::placement::{NewPod, Outlook};
use crate::graph::Reason;
use crate::kinds::{Claim, Job, Kind, Pod, Scheduling, Taint, Volume, Workload};
use crate::model::{Depth, GroupKind, Object, ObjectRef, Origin, Presence, Text, kinds};
use crate::waits::deletion::{Attribution, Condition};
use crate::waits::startup::Write;
use crate::waits::subject::Subject;

const PRIORITY_CLASS: GroupKind = GroupKind::of("scheduling.k8s.io", "PriorityClass");
const RUNTIME_CLASS: GroupKind = GroupKind::of("node.k8s.io", "RuntimeClass");
const UNREACHABLE: Taint = Taint::of("node.kubernetes.io/unreachable", "NoExecute");

/// For each owner, its shapes, each with the first pod that had it.
pub type Shapes = HashMap<usize, Vec<(usize, Rc<Shape>)>>;

#[derive(Default)]
pub struct Shape {
    pub eviction: Gate,
    /// The status that ends it, written by its kubelet or, once its node is lost, by a controller.
    pub stop: Gate,
    pub deletion: Gate,
    /// With a grace period of zero its object goes at once, and no kubelet is waited for.
    pub goes_at_once: bool,
    pub stays_on_lost_node: bool,
    pub empty_dirs: Vec<Text>,
    pub has_claims: bool,
    /// `None` if nothing makes one.
    pub successor: Option<Successor>,
}

pub struct Successor {
    pub needs: Gate,
    /// What it needs, once it is ready, to be listed by its Services.
    pub listing: Gate,
    /// The webhooks on its creation that fail open. Empty unless their timeouts together could make it fail.
    pub slow_webhooks: Vec<SlowWebhook>,
    /// What decides whether it is made at all.
    pub doubt: Option<Doubt>,
    pub placement: Rc<NewPod>,
    pub outlook: Outlook,
    /// Whether more than the default scheduler's filters decides where it goes.
    pub is_unmodelled: bool,
    /// Whether the old pod, whose requests it is given, may have been resized beyond its template.
    pub may_ask_for_less: bool,
    pub names_its_node: bool,
    /// Whether it is made only once the old pod's containers have ended.
    pub waits_for_stop: bool,
    /// The ordinal of a StatefulSet's pod, if those before it must be ready first.
    pub turn: Option<i64>,
}

pub struct SlowWebhook {
    pub name: Text,
    pub seconds: i64,
    /// Mutating webhooks are called one after another, validating ones together.
    pub is_serial: bool,
    pub answer: Gate,
}

impl SlowWebhook {
    /// What the API server gives a creation, admission included.
    pub const DEADLINE_SECONDS: i64 = 34;

    pub fn are_too_slow<'a>(webhooks: impl Iterator<Item = &'a SlowWebhook> + Clone) -> bool {
        let serial: i64 = webhooks.clone().filter(|each| each.is_serial).map(|each| each.seconds).sum();
        let parallel = webhooks.filter(|each| !each.is_serial).map(|each| each.seconds).max().unwrap_or(0);
        serial + parallel >= SlowWebhook::DEADLINE_SECONDS
    }
}

/// A volume that one node, or one pod, has to let go of before another can use it.
pub struct ExclusiveVolume {
    pub claim: Text,
    pub is_for_one_pod: bool,
    /// The pods that mount it.
    pub users: Vec<usize>,
}

pub struct Finalizer {
    pub name: Text,
    pub removal: FinalizerRemoval,
    pub needs: Gate,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FinalizerRemoval {
    Certain,
    Doubtful,
    /// No controller for it is at work.
    Never,
}

pub struct Mover {
    pub shape: Rc<Shape>,
    /// The shape's, tied to this pod's volumes.
    pub placement: Option<Rc<NewPod>>,
    pub names_its_node: bool,
    pub exclusive_volumes: Vec<ExclusiveVolume>,
    pub local_volumes: Vec<ObjectRef>,
    pub finalizers: Vec<Finalizer>,
    pub budgets: Vec<usize>,
    pub scale: Scale,
}

impl Mover {
    pub fn read(setting: &Setting, pod: usize) -> Mover {
        let object = &setting.cluster.pods[pod].object;
        let shape = shape_of(setting, pod);
        let budgets = setting.budgets_of(pod);
        let mut mover = Mover {
            placement: shape.successor.as_ref().map(|next| Rc::clone(&next.placement)),
            names_its_node: shape.successor.as_ref().is_some_and(|next| next.names_its_node),
            exclusive_volumes: Vec::new(),
            local_volumes: Vec::new(),
            finalizers: object.finalizers.iter().map(|name| finalizer(setting, object, name)).collect(),
            scale: if budgets.is_empty() { Scale::Bare } else { setting.scale_of(pod) },
            budgets,
            shape,
        };
        if mover.shape.has_claims {
            for claim in Pod::of(object).iter().flat_map(|fields| fields.spec.claims()) {
                mover.mount(setting, pod, claim);
            }
        }
        mover
    }

    fn mount(&mut self, setting: &Setting, pod: usize, claim: &Text) {
        let (view, cluster) = (setting.view, &setting.cluster);
        let namespace = &cluster.pods[pod].object.id.namespace;
        let Some((object, volume)) = Volume::behind(view, namespace, claim) else {
            let stored = view.snapshot.get(&kinds::PERSISTENT_VOLUME_CLAIM.object(namespace, claim));
            match stored.and_then(|object| Claim::parse(object)).map(|claim| claim.volume) {
                Some(Ok(name)) if name.is_empty() => {}
                Some(Ok(_)) => setting.miss(kinds::PERSISTENT_VOLUME),
                // A pod that waits for a claim which does not exist has nothing to be tied to.
                None if stored.is_none() && !cluster.pods[pod].is_scheduled => {}
                _ => setting.miss(kinds::PERSISTENT_VOLUME_CLAIM),
            }
            return;
        };
        if let Some(placement) = &mut self.placement {
            Rc::make_mut(placement).mount(cluster, object, &volume);
        }
        self.names_its_node |= volume.node_terms.iter().any(|term| term.names_nodes());
        if volume.is_local() {
            self.local_volumes.push(object.id.clone());
        }
        if volume.is_for_one_pod() || volume.attaches_to_one_node(view) {
            // Whoever else mounts it now must be on the same node.
            let mounts_it = |other: &usize| {
                let other = &cluster.pods[*other];
                other.node == cluster.pods[pod].node && Pod::mounts(&other.object, claim)
            };
            let users = cluster.pods_in(namespace).filter(mounts_it).collect();
            let is_for_one_pod = volume.is_for_one_pod();
            self.exclusive_volumes.push(ExclusiveVolume { claim: claim.clone(), is_for_one_pod, users });
        }
    }
}

fn shape_of(setting: &Setting, pod: usize) -> Rc<Shape> {
    let pods = &setting.cluster.pods;
    let (own, owner) = (&pods[pod].object, setting.owners.of_pod[pod]);
    let is_alike = |other: &Object| other.labels == own.labels && other.controller() == own.controller();
    // Where every pod has labels of its own, as in a StatefulSet, a long search would find nothing.
    let mut shapes = setting.shapes.borrow_mut();
    let known = shapes.entry(owner).or_default();
    if let Some((_, shape)) = known.iter().rev().take(8).find(|(first, _)| is_alike(&pods[*first].object)) {
        return Rc::clone(shape);
    }
    let shape = Rc::new(Shape::read(setting, pod));
    known.push((pod, Rc::clone(&shape)));
    shape
}

impl Shape {
    fn read(setting: &Setting, pod: usize) -> Shape {
        let resident = &setting.cluster.pods[pod];
        let object = &resident.object;
        let Some(spec) = Scheduling::of(object) else {
            setting.miss(kinds::POD);
            return Shape::default();
        };
        let node = resident.node.map_or("", |node| setting.cluster.nodes[node].object.id.name.as_str());
        let gate = |removal: Removal| setting.needs.borrow_mut().of_removal(removal, object, node);
        let (eviction, stop, deletion) = if setting.maintenance.action == Action::Lose {
            let controller = if setting.maintenance.replaces { POD_COLLECTOR } else { NODE_CONTROLLER };
            (Gate::new(), gate(Removal::Condemnation(controller)), gate(Removal::Collection(controller)))
        } else {
            (gate(Removal::Eviction), gate(Removal::Stop), gate(Removal::Deletion))
        };
        let toleration = spec.tolerations.iter().find(|toleration| toleration.covers(&UNREACHABLE));
        Shape {
            eviction,
            stop,
            deletion,
            goes_at_once: spec.grace_seconds == Some(0),
            stays_on_lost_node: toleration.is_some_and(|toleration| toleration.seconds.is_none()),
            empty_dirs: spec.empty_dirs(),
            has_claims: spec.has_claims(),
            successor: Successor::read(setting, setting.owners.of(pod), object, spec),
        }
    }
}

impl Successor {
    fn read(setting: &Setting, owner: &Owner, pod: &Arc<Object>, mut live: Scheduling) -> Option<Successor> {
        let view = setting.view;
        let stored = view.snapshot.get(&owner.id);
        if !owner.is_workload() || stored.is_some_and(|owner| owner.deleted.is_some()) {
            return None;
        }
        let (mut workload, doubt) = match template_of(setting, owner, pod) {
            Some(workload) => (workload, None),
            None if owner.maker == Maker::Job => job_of(setting, owner, pod)?,
            None => (Arc::new(Workload::behind(pod, owner.id.clone())), Some(Doubt::OperatorReplacesPod)),
        };
        let mut turn = None;
        if owner.maker == Maker::StatefulSet && doubt.is_none() {
            // A pod beyond the last ordinal is on its way out.
            let ordinal = ordinal_of(&pod.id).unwrap_or(workload.ordinals.start);
            if !workload.ordinals.contains(&ordinal) {
                return None;
            }
            turn = Some(ordinal).filter(|_| !workload.starts_in_parallel);
            workload = Arc::new(workload.at_ordinal(ordinal));
        }

        // The live pod shows what admission adds to the template, unless it was made from an earlier one.
        if workload.pod.scheduler.is_some() {
            live.node_name = Text::EMPTY;
        }
        let mut spec = live;
        let mut may_ask_for_less = false;
        if doubt.is_none()
            && owner.maker != Maker::Job
            && let Some(holder) = view.snapshot.get(&workload.template_in)
            && !keeps_its_revision(&workload, pod)
        {
            let is_outdated = holder.replaces.is_some() || workload.has_outgrown(pod);
            let defaults = hindrances::default_requests(view, &pod.id.namespace);
            match Scheduling::of(holder).map(|template| template.with_default_requests(&defaults)) {
                Some(template) if is_outdated => spec = template.with_priority_of(&spec),
                Some(template) => {
                    let stated = template.requests();
                    spec = template.admitted_like(&spec);
                    // A resize raises the pod's generation.
                    may_ask_for_less = pod.generation > Some(1) && spec.requests() != stated;
                }
                None => setting.miss(holder.id.group_kind()),
            }
        }
        let missing = missing_classes(setting, &spec);
        let hindrances = hindrances::of_new_pod(setting, &workload, &spec.requests());
        let needs = setting.needs.borrow_mut().of_new_pod(&workload, &owner.id, missing, hindrances);
        let listing = setting.needs.borrow_mut().of_listing(&owner.id, pod);
        let placement = Rc::new(NewPod::new(&setting.cluster, &pod.id.namespace, &pod.labels, &spec));
        Some(Successor {
            needs,
            listing,
            slow_webhooks: slow_webhooks(setting, &workload),
            doubt,
            outlook: placement.outlook(&setting.cluster),
            placement,
            is_unmodelled: spec.other_scheduler().is_some() || !spec.gates.is_empty() || !spec.device_claims.is_empty(),
            may_ask_for_less,
            names_its_node: spec.names_nodes(),
            waits_for_stop: owner.maker == Maker::Job && waits_for_stop(setting, owner),
            turn,
        })
    }
}

/// Below its partition, a StatefulSet makes a pod from the current revision and not from its template.
fn keeps_its_revision(workload: &Workload, pod: &Object) -> bool {
    let is_below = ordinal_of(&pod.id).is_some_and(|own| own < workload.first_updated_ordinal);
    workload.is_mid_rollout && is_below && pod.label("controller-revision-hash") == Some(&workload.current_revision)
}

pub fn ordinal_of(pod: &ObjectRef) -> Option<i64> {
    pod.name.rsplit_once('-')?.1.parse().ok()
}

/// The built-in workload whose template the next pod is made from.
fn template_of(setting: &Setting, owner: &Owner, pod: &Object) -> Option<Arc<Workload>> {
    let view = setting.view;
    if matches!(owner.maker, Maker::Job | Maker::Unknown) {
        return None;
    }
    let workload = Workload::of(view.find(&owner.id, Depth::SelectedFields).found()?)?;
    if workload.is_mid_rollout && workload.id.is(&kinds::DEPLOYMENT) {
        let set = view.find(&view.owner_id(&pod.id, pod.controller()?), Depth::SelectedFields).found();
        return set.and_then(|set| Workload::of(set)).or(Some(workload));
    }
    Some(workload)
}

/// `None` if the Job wants no more pods.
fn job_of(setting: &Setting, owner: &Owner, pod: &Object) -> Option<(Arc<Workload>, Option<Doubt>)> {
    let object = setting.view.find(&owner.id, Depth::SelectedFields).found();
    let Some((object, job)) = object.and_then(|object| Some((object, Job::of(object)?))) else {
        return Some((Arc::new(Workload::behind(pod, owner.id.clone())), Some(Doubt::JobTriesAgain)));
    };
    let mut doubt = None;
    if !job.survives_a_failure() {
        doubt = Some(Doubt::JobTriesAgain);
    } else if setting.maintenance.action != Action::Lose
        && !Budgets::of(setting.view, &pod.id.namespace).selecting(&pod.labels).is_empty()
    {
        // A pod that counts as done is no loss to its Job, but a budget waits for another in vain.
        doubt = Some(Doubt::JobPodFails);
    }
    job.wants_pods().then(|| (Arc::new(job.pods(object)), doubt))
}

fn waits_for_stop(setting: &Setting, owner: &Owner) -> bool {
    let Some(job) = setting.view.snapshot.get(&owner.id).and_then(|object| Job::of(object)) else { return false };
    job.waits_for_old_pods().unwrap_or_else(|_| {
        setting.miss(kinds::JOB);
        false
    })
}

fn missing_classes(setting: &Setting, spec: &Scheduling) -> Vec<ObjectRef> {
    let view = setting.view;
    let mut missing = Vec::new();
    for (kind, name) in [(PRIORITY_CLASS, &spec.priority_class), (RUNTIME_CLASS, &spec.runtime_class)] {
        // The API server makes the system's classes itself, and files leave them out.
        if name.is_empty() || name.starts_with("system-") || view.snapshot.coverage.origin == Origin::Files {
            continue;
        }
        let id = kind.object("", name);
        if matches!(view.find(&id, Depth::Metadata), Presence::Absent) {
            missing.push(id);
        }
    }
    missing
}

fn slow_webhooks(setting: &Setting, workload: &Arc<Workload>) -> Vec<SlowWebhook> {
    let (view, webhooks) = (setting.view, Webhooks::of(setting.view));
    let open = webhooks.all.iter().filter(|webhook| !webhook.fails_closed);
    if open.map(|webhook| webhook.timeout_seconds).sum::<i64>() < SlowWebhook::DEADLINE_SECONDS {
        return Vec::new();
    }
    let request = Write::PodCreation(Arc::clone(workload)).request(view);
    let mut slow = Vec::new();
    for (webhook, _) in webhooks.intercepting(view, &request, |webhook| !webhook.fails_closed) {
        let (subject, reason) = (Subject::Webhook(Arc::clone(&webhook)), Reason::new("pod creation calls it"));
        slow.push(SlowWebhook {
            name: webhook.name.clone(),
            seconds: webhook.timeout_seconds,
            is_serial: webhook.phase == AdmissionPhase::Mutating,
            answer: setting.needs.borrow_mut().of_subject(&workload.id, subject, reason),
        });
    }
    if SlowWebhook::are_too_slow(slow.iter()) { slow } else { Vec::new() }
}

fn finalizer(setting: &Setting, pod: &Object, name: &Text) -> Finalizer {
    let mut needs = setting.needs.borrow_mut().of_removal(Removal::Release, pod, "");
    let is_all_seen = setting.view.snapshot.coverage.gaps.is_empty();
    let removal = match &*setting.controllers.of(pod, name) {
        Attribution::External(_) => FinalizerRemoval::Certain,
        Attribution::Found { controllers, certain } => match controllers.as_slice() {
            [best, ..] if *certain && best.condition > Condition::NotReady => FinalizerRemoval::Never,
            [only] if *certain => {
                let runner = only.runner.as_ref().and_then(|id| Workload::of(setting.view.snapshot.get(id)?));
                if let Some(runner) = runner {
                    let reason = Reason::naming(format!("its finalizer {name} is removed by"), &runner.id);
                    needs.extend(setting.needs.borrow_mut().of_subject(&pod.id, Subject::Workload(runner), reason));
                }
                FinalizerRemoval::Doubtful
            }
            _ => FinalizerRemoval::Doubtful,
        },
        Attribution::Unknown { name: None, .. } if is_all_seen => FinalizerRemoval::Never,
        Attribution::Unknown { .. } => FinalizerRemoval::Doubtful,
    };
    Finalizer { name: name.clone(), removal, needs }
}
