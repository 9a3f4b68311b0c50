//! Draws the graph of a maintenance from what its trials left waiting. It holds only waits that do not end.

mod budgets;

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::mem::discriminant;
use std::rc::Rc;

use super::Action;
use super::needs::{End, Need, Needs};
use super::outcome::{Lever, Outcome, Stake};
use super::owners::{Maker, is_ready};
use super::setting::Setting;
use super::trial::Why;
use super::trials::{Harm, Record};
use crate::disruption::placement::Obstacle;
use crate::graph::{EdgeId, EdgeKind, Goal, Node, NodeId, Reason};
use crate::model::prose::{count, listing};
use crate::model::{Assumption, ObjectRef};
use crate::waits::cause::{BlockReason, Cause};
use crate::waits::model::Waits;

/// What is waited for. Each holds a position: of an owner, a pod, a tally, a pool or a node.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Awaited {
    Owner(usize),
    OldPod(usize),
    Budget(usize),
    Pool(usize),
    Node(usize),
}

struct Drawing<'d, 'a> {
    setting: &'d Setting<'a>,
    needs: &'d Needs<'a>,
    record: &'d Record,
    outcome: &'d mut Outcome,
    waits: Waits,
    pending: VecDeque<(NodeId, Awaited)>,
    seen: HashSet<Awaited>,
    /// The edges that have been copied from the graph of needs, each with the node that it now begins at.
    copied: HashSet<(NodeId, EdgeId)>,
    blamed: HashSet<(NodeId, usize)>,
}

/// A node whose waits are being drawn, and what has to be assumed for it to have them.
#[derive(Clone)]
struct Waiting {
    id: NodeId,
    doubt: Option<Assumption>,
}

pub fn draw(setting: &Setting, record: &Record, outcome: &mut Outcome) -> Waits {
    if record.was_given_up {
        return Waits::default();
    }
    let needs = setting.needs.borrow();
    let mut drawing = Drawing {
        setting,
        needs: &needs,
        record,
        outcome,
        waits: Waits::default(),
        pending: VecDeque::new(),
        seen: HashSet::new(),
        copied: HashSet::new(),
        blamed: HashSet::new(),
    };
    if setting.maintenance.action != Action::Lose {
        for (node, pods) in &record.stuck {
            drawing.drain(*node, pods);
        }
    }
    for position in record.owners.keys() {
        let id = &setting.owners.all[*position].id;
        if [Stake::Down, Stake::Short].iter().any(|stake| drawing.outcome.stakes.contains(&stake(id.clone()))) {
            let start = drawing.owner_node(*position);
            drawing.waits.starts.insert(start);
        }
    }
    while let Some((id, awaited)) = drawing.pending.pop_front() {
        let from = Waiting { id, doubt: None };
        match awaited {
            Awaited::Owner(owner) => drawing.owner(id, owner),
            Awaited::OldPod(pod) => drawing.old_pod(&from, pod),
            Awaited::Budget(budget) => drawing.budget(&from, budget),
            Awaited::Pool(pool) => drawing.pool(&from, pool),
            Awaited::Node(node) => drawing.lost_node(&from, node),
        }
    }
    drawing.waits
}

impl Drawing<'_, '_> {
    fn add(&mut self, node: Node, awaited: Awaited) -> NodeId {
        let id = self.waits.graph.add(node);
        if self.seen.insert(awaited) {
            self.pending.push_back((id, awaited));
        }
        id
    }

    fn owner_node(&mut self, owner: usize) -> NodeId {
        let is_down = self.record.owners.get(&owner).is_some_and(|entry| entry.worst.harm == Harm::Total);
        let goal = if is_down { Goal::RUNNING } else { Goal::of("replaced") };
        self.add(Node::new(&self.setting.owners.all[owner].id, goal), Awaited::Owner(owner))
    }

    fn pod_id(&self, pod: usize) -> ObjectRef {
        self.setting.cluster.pods[pod].object.id.clone()
    }

    fn wait(&mut self, from: &Waiting, kind: EdgeKind, to: NodeId, reason: Reason) {
        self.waits.graph.connect(from.id, kind, to, reason.assuming_all(from.doubt.clone()));
    }

    fn wait_for_pod(&mut self, from: &Waiting, words: String, pod: usize) {
        let id = self.pod_id(pod);
        let to = self.add(Node::new(&id, Goal::of("removed")), Awaited::OldPod(pod));
        self.wait(from, EdgeKind::Required, to, Reason::naming(words, &id));
    }

    fn wait_for_node(&mut self, from: &Waiting, words: &'static str, node: usize) {
        let id = self.setting.cluster.nodes[node].object.id.clone();
        let to = self.add(Node::new(&id, Goal::of("ready")), Awaited::Node(node));
        self.wait(from, EdgeKind::Required, to, Reason::naming(words, &id));
    }

    fn blame(&mut self, from: &Waiting, trouble: BlockReason, reason: Reason, related_objects: Vec<ObjectRef>) {
        let held = self.waits.graph.node(from.id).clone();
        self.waits
            .causes
            .push(Cause { related_objects, ..Cause::of(held, trouble, reason.assuming_all(from.doubt.clone())) });
    }

    fn lack(&mut self, from: &Waiting, reason: Reason) {
        self.blame(from, BlockReason::Lacking, reason, Vec::new());
    }

    fn lever(&mut self, id: NodeId, lever: Lever) {
        self.outcome.levers_at.entry(self.waits.graph.node(id).clone()).or_default().push(lever);
    }

    /// One pod stands for those of its workload that are held in the same way.
    fn drain(&mut self, node: usize, pods: &[usize]) {
        let id = self.waits.graph.add(Node::new(&self.setting.cluster.nodes[node].object.id, Goal::of("drained")));
        self.waits.starts.insert(id);
        let from = Waiting { id, doubt: self.record.drain.doubt(self.record) };
        let mut shown = HashSet::new();
        for &pod in pods {
            let Some(why) = self.record.why_old.get(&pod) else { continue };
            if shown.insert((self.setting.owners.of_pod[pod], discriminant(why))) {
                self.wait_for_pod(&from, "its drain waits for".into(), pod);
                let stake = Stake::Held(self.setting.owners.of(pod).id.clone());
                self.outcome.stake_at.insert(Node::new(&self.pod_id(pod), Goal::of("removed")), stake);
            }
        }
    }

    fn old_pod(&mut self, from: &Waiting, pod: usize) {
        let budget_id = |budget: usize| self.setting.tallies.borrow()[budget].budget.object.id.clone();
        match self.record.why_old.get(&pod) {
            Some(Why::Unmet(need)) => self.unmet(from, need),
            Some(Why::NoController) => {
                let reason = Reason::new("it has no controller, so kubectl refuses, and evicts nothing from its node");
                self.lack(from, reason.noting(["With --force it is evicted, and gone for good".to_owned()]));
                self.lever(from.id, Lever::Removal(self.pod_id(pod)));
            }
            Some(Why::Budget(budget)) => {
                let id = budget_id(*budget);
                let to = self.add(Node::new(&id, Goal::of("allowing")), Awaited::Budget(*budget));
                self.wait(from, EdgeKind::Required, to, Reason::naming("its eviction is refused by", &id));
                self.offer_replica(from.id, pod);
            }
            Some(Why::TwoBudgets(first, second)) => {
                let both = vec![budget_id(*first), budget_id(*second)];
                let reason = Reason::new(format!("it cannot be evicted, since both {} select it", listing(&both, 2)));
                for id in &both {
                    self.lever(from.id, Lever::Removal(id.clone()));
                }
                self.blame(from, BlockReason::Refused, reason, both);
            }
            Some(Why::Finalizer(name)) => {
                let reason = Reason::new(format!("its finalizer {name} keeps it, and nothing is seen to remove that"));
                self.blame(from, BlockReason::Unclaimed, reason, Vec::new());
            }
            Some(Why::NodeDown(node)) => self.wait_for_node(from, "it stays Terminating without the kubelet of", *node),
            Some(Why::ToleratesLoss) => {
                self.lack(
                    from,
                    Reason::new("it tolerates an unreachable node without a limit, so it is never deleted"),
                );
                self.lever(from.id, Lever::LostNode);
            }
            Some(Why::EvictionsStopped) => {
                self.lack(from, Reason::new("the node controller deletes no pods while most of a small zone is down"));
            }
            _ => self.lack(from, Reason::new("it goes on running")),
        }
    }

    fn lost_node(&mut self, from: &Waiting, node: usize) {
        match &self.record.why_not_joined {
            Some(need) if self.setting.node_set.contains(&node) => self.unmet(from, need),
            _ => {
                self.lack(from, Reason::new("it is down, and nobody can tell whether its pods have stopped"));
                self.lever(from.id, Lever::LostNode);
            }
        }
    }

    /// The owners that lack one of these pods in the end.
    fn owners_missing(&self, pods: &[usize]) -> BTreeSet<usize> {
        let members: HashSet<usize> = pods.iter().copied().collect();
        let mut owners: BTreeSet<usize> = pods.iter().map(|pod| self.setting.owners.of_pod[*pod]).collect();
        owners.retain(|owner| {
            self.record
                .owners
                .get(owner)
                .is_some_and(|entry| entry.missing.iter().any(|(pod, _)| members.contains(pod)))
        });
        owners
    }

    fn pool(&mut self, from: &Waiting, position: usize) {
        let (setting, pods) = (self.setting, &self.needs.pools[position].pods);
        if let Some(need) = self.record.why_unlisted.get(&position) {
            return self.unmet(from, need);
        }
        let awaited = self.owners_missing(pods);
        let ready = pods.iter().find(|pod| is_ready(&setting.cluster.pods[**pod]));
        if awaited.is_empty() {
            let words = match ready {
                Some(_) => "it has no ready pod for a while, and kubectl does not try a failed call again",
                None => "it has no ready pod now",
            };
            self.lack(from, Reason::new(words));
        }
        if let Some(pod) = ready {
            self.offer_replica(from.id, *pod);
        }
        for owner in awaited {
            let reason = Reason::naming("it is served by", &setting.owners.all[owner].id);
            let to = self.owner_node(owner);
            self.wait(from, EdgeKind::AnyOf, to, reason);
        }
    }

    fn owner(&mut self, id: NodeId, position: usize) {
        let (owner, node) = (&self.setting.owners.all[position], self.waits.graph.node(id).clone());
        let Some(entry) = self.record.owners.get(&position) else { return };
        self.waits.workloads.insert(id);
        let mut from = Waiting { id, doubt: entry.worst.doubt(self.record) };
        match entry.worst.harm {
            Harm::Total => drop(self.outcome.stake_at.insert(node, Stake::Down(owner.id.clone()))),
            Harm::Short => drop(self.outcome.stake_at.insert(node, Stake::Short(owner.id.clone()))),
            Harm::None => {}
        }
        if entry.worst.harm == Harm::Total && owner.ready_before == 0 && from.doubt.is_none() {
            from.doubt = Some(Assumption::of("down-already", "it is meant to run, though it has no ready pod now"));
        }
        let mut shown = HashSet::new();
        for (pod, why) in &entry.missing {
            let is_consequence =
                matches!(why, Why::OutOfTurn(earlier) if entry.missing.iter().any(|(pod, _)| pod == earlier));
            let need = if let Why::Unmet(need) = why { Some(need.path.len()) } else { None };
            if !is_consequence && shown.insert((discriminant(why), need)) {
                self.new_pod(&from, *pod, why);
            }
        }
        if entry.missing.is_empty() {
            self.lack(&from, Reason::new("none of its other pods is ready"));
        }
    }

    fn new_pod(&mut self, from: &Waiting, pod: usize, why: &Why) {
        let maker = self.setting.owners.of(pod).maker;
        let words = match why {
            Why::Unmet(need) => return self.unmet(from, need),
            Why::FitsNowhere => return self.misfit(from, pod),
            Why::OldPodRemains => {
                self.offer_replica(from.id, pod);
                return self.wait_for_pod(from, "it makes no new pod while there is still".into(), pod);
            }
            Why::VolumeInUse(claim, user) => {
                return self.wait_for_pod(from, format!("its new pod needs the volume of claim {claim} from"), *user);
            }
            Why::NodeDown(node) => return self.wait_for_node(from, "its pod is on", *node),
            Why::OutOfTurn(earlier) => format!("it creates pods in order, and {} is not ready", self.pod_id(*earlier)),
            Why::SlowWebhooks(names) => {
                format!("pod creation times out, since webhooks {} are each waited for first", listing(names, 4))
            }
            Why::StaysUnready => "its pod is not ready now, and the next one would be no different".to_owned(),
            _ if maker == Maker::Nobody => "it has no controller, so nothing creates it again".to_owned(),
            _ => format!("nothing takes the place of {}", self.pod_id(pod)),
        };
        self.lack(from, Reason::new(words));
    }

    fn misfit(&mut self, from: &Waiting, pod: usize) {
        let cluster = &self.setting.cluster;
        let (mut evidence, mut related): (Vec<String>, Vec<ObjectRef>) = Default::default();
        for (obstacle, nodes) in self.record.obstacles.get(&pod).into_iter().flatten() {
            let mut line = format!("{}: {obstacle}", count(*nodes, "node"));
            match obstacle {
                Obstacle::Avoids(_, other) | Obstacle::RepelledBy(_, other) => {
                    let other = &self.setting.owners.of(*other).id;
                    line += &format!(", beside {other}");
                    related.push(other.clone());
                }
                Obstacle::Volume(volume) => related.push(volume.clone()),
                _ => {}
            }
            evidence.push(line);
        }
        related.retain(|id| *id != self.setting.owners.of(pod).id);
        self.blame(from, BlockReason::Lacking, Reason::new("its new pod fits on no node").noting(evidence), related);
        if let Some(node) = cluster.pods[pod].node.or(self.setting.nodes.first().copied()) {
            self.lever(from.id, Lever::SpareNode(cluster.nodes[node].object.id.clone()));
        }
        // The old pod on a lost node still counts for affinity, and for its volumes.
        self.lever(from.id, Lever::LostNode);
    }

    fn offer_replica(&mut self, id: NodeId, pod: usize) {
        let owner = self.setting.owners.of(pod);
        // Another replica of a pod with a claim needs a volume that does not exist yet.
        let has_claims = self.setting.has_claims(pod);
        let is_scalable = matches!(owner.maker, Maker::Replicas | Maker::StatefulSet);
        // If one of its pods is missing or not ready, another would be no different.
        let is_whole = owner.pods.iter().all(|pod| is_ready(&self.setting.cluster.pods[*pod]))
            && self.setting.pods_lacking(self.setting.owners.of_pod[pod]) == 0;
        if is_scalable && !has_claims && is_whole {
            self.lever(id, Lever::Replica { workload: owner.id.clone(), like: self.pod_id(pod) });
        }
    }

    /// Copies the way from a write to what it lacks.
    fn unmet(&mut self, from: &Waiting, need: &Rc<Need>) {
        let source = &self.needs.draft.waits;
        let mut at = from.clone();
        for (step, &edge) in need.path.iter().enumerate() {
            let link = source.graph.link(edge);
            let to = match need.end {
                End::Pool(pool) if step + 1 == need.path.len() => {
                    // A workload's pool is told apart from the workload, of which it is only the ready pods.
                    let node =
                        if link.to.goal == Goal::RUNNING { Node::new(&link.to.object, Goal::SERVING) } else { link.to };
                    self.add(node, Awaited::Pool(pool))
                }
                _ => self.waits.graph.add(link.to),
            };
            if self.copied.insert((at.id, edge)) {
                self.wait(&at, link.kind, to, link.reason);
                if let Some(interception) = source.interceptions.get(&edge) {
                    let namespace = self.waits.graph.node(at.id).object.namespace.clone();
                    let webhook = interception.webhook.clone();
                    self.lever(at.id, Lever::Exemption(webhook, namespace, Some(interception.clone())));
                } else if let Some((webhook, namespace)) = self.needs.calls.get(&edge) {
                    self.lever(at.id, Lever::Exemption(webhook.clone(), namespace.clone(), None));
                }
            }
            at = Waiting { id: to, doubt: None };
        }
        if let End::Cause(position) = need.end
            && self.blamed.insert((at.id, position))
        {
            let mut cause = source.causes[position].clone();
            cause.held = self.waits.graph.node(at.id).clone();
            // Here it is the end of the story, and no symptom of something further on.
            if cause.is_symptom() {
                cause.trouble = BlockReason::Broken;
            }
            cause.reason.assumptions.extend(at.doubt);
            cause.needs_time = !cause.is_certain();
            self.waits.causes.push(cause);
        }
    }
}
