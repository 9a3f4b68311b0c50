//! A cold start: its waves, and what stays down.

use std::collections::{BTreeSet, HashSet};

use serde::Serialize;

use crate::graph::{EdgeId, Link, Node, NodeId, State};
use crate::model::{Gap, ObjectRef};
use crate::rules::{self, Context, Finding, Severity};
use crate::waits::Waits;

/// The JSON form, and all that the other forms are drawn from.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Forecast {
    pub waves: Vec<Vec<ObjectRef>>,
    pub blocked: Vec<ObjectRef>,
    pub at_risk: Vec<ObjectRef>,
    pub cycles: Vec<Vec<Link>>,
    /// One for each of `cycles`, with its members and victims.
    pub findings: Vec<Finding>,
    pub dead_ends: Vec<DeadEnd>,
    pub gaps: BTreeSet<Gap>,
    #[serde(skip)]
    pub arrows: Vec<Arrow>,
}

/// Something that workloads need and that will not come back, with no cycle to blame.
#[derive(Serialize)]
pub struct DeadEnd {
    pub object: ObjectRef,
    pub reason: String,
    pub certain: bool,
    pub affected: Vec<ObjectRef>,
}

/// An edge of a drawing.
pub struct Arrow {
    pub link: Link,
    pub on_cycle: bool,
}

impl Forecast {
    /// A namespace narrows what is reported, not what is weighed.
    pub fn of(context: &Context, namespace: Option<&str>) -> Forecast {
        let start = context.cold_start();
        let mut findings: Vec<Finding> = (rules::COLD_START_CYCLE.check)(context);
        findings.retain(|finding| namespace.is_none_or(|name| finding.touches(name)));
        let mut waves: Vec<Vec<ObjectRef>> = start.waves().into_iter().map(|wave| within(wave, namespace)).collect();
        waves.retain(|wave| !wave.is_empty());
        Forecast {
            waves,
            blocked: within(start.in_state(State::Blocked), namespace),
            at_risk: within(start.in_state(State::AtRisk), namespace),
            cycles: findings.iter().map(|finding| finding.chain.clone()).collect(),
            findings,
            dead_ends: dead_ends(&start, namespace),
            gaps: context.view.snapshot.coverage.gaps.clone(),
            arrows: arrows(&start, namespace),
        }
    }

    /// An error if something is certain to stay down, and a warning if something may.
    pub fn severity(&self) -> Option<Severity> {
        if !self.blocked.is_empty() || self.findings.iter().any(|finding| finding.severity == Severity::Error) {
            Some(Severity::Error)
        } else if !self.at_risk.is_empty() || !self.findings.is_empty() {
            Some(Severity::Warning)
        } else {
            None
        }
    }
}

fn within(mut objects: Vec<ObjectRef>, namespace: Option<&str>) -> Vec<ObjectRef> {
    objects.retain(|id| namespace.is_none_or(|name| id.namespace == name));
    objects
}

fn dead_ends(start: &Waits, namespace: Option<&str>) -> Vec<DeadEnd> {
    let mut found: Vec<DeadEnd> = Vec::new();
    for (node, cause) in start.dead_ends() {
        let mut held: Vec<NodeId> = start.solution.victims(&start.graph, node);
        held.push(node);
        let affected = within(start.workloads_among(&held), namespace);
        if !affected.is_empty() {
            let object = cause.held.object.clone();
            found.push(DeadEnd { object, reason: cause.reason.to_string(), certain: cause.is_certain(), affected });
        }
    }
    found.sort_by(|a, b| a.object.cmp(&b.object));
    found
}

/// The edges that hold workloads; or, when nothing is held, those that put workloads in order.
fn arrows(start: &Waits, namespace: Option<&str>) -> Vec<Arrow> {
    let graph = &start.graph;
    let any_held = graph.ids().any(|id| start.solution.state(id) != State::Free);
    let is_drawn = if any_held { holds } else { orders };
    let mut pending: Vec<NodeId> =
        graph.ids().filter(|id| namespace.is_none_or(|name| graph.node(*id).object.namespace == name)).collect();
    let mut seen: HashSet<NodeId> = pending.iter().copied().collect();
    let mut drawn: BTreeSet<(&Node, EdgeId)> = BTreeSet::new();
    while let Some(id) = pending.pop() {
        for &edge in graph.outgoing(id).iter().filter(|edge| is_drawn(start, **edge)) {
            drawn.insert((graph.node(id), edge));
            if seen.insert(graph.edge(edge).to) {
                pending.push(graph.edge(edge).to);
            }
        }
    }
    let on_cycle: HashSet<&EdgeId> = start.solution.cycles.iter().flat_map(|cycle| &cycle.edges).collect();
    drawn.into_iter().map(|(_, edge)| Arrow { link: graph.link(edge), on_cycle: on_cycle.contains(&edge) }).collect()
}

fn holds(start: &Waits, edge: EdgeId) -> bool {
    let edge = start.graph.edge(edge);
    match start.solution.state(edge.from) {
        State::Blocked => edge.reason.is_certain() && start.solution.state(edge.to) == State::Blocked,
        State::AtRisk => start.solution.state(edge.to) != State::Free,
        State::Free => false,
    }
}

/// The control plane and the nodes are in every story, and matter only when they wait for something.
fn orders(start: &Waits, edge: EdgeId) -> bool {
    let edge = start.graph.edge(edge);
    edge.reason.is_certain() && (start.workloads.contains(&edge.to) || !start.graph.outgoing(edge.to).is_empty())
}
