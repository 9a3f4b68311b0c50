//! A cold start: its waves, and what stays down.

use std::collections::{BTreeSet, HashMap};

use console::style;
use serde::Serialize;

use super::drawing::Arrow;
use super::{findings, printable};
use crate::graph::{EdgeId, Link, NodeId, State};
use crate::model::ObjectRef;
use crate::model::prose::{count, listing};
use crate::rules::Finding;
use crate::waits::startup::ColdStart;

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
    #[serde(skip)]
    pub arrows: Vec<Arrow>,
}

/// Something that workloads need and that will not come back, with no cycle to blame.
#[derive(Serialize)]
pub struct DeadEnd {
    object: ObjectRef,
    reason: String,
    certain: bool,
    affected: Vec<ObjectRef>,
}

impl Forecast {
    /// `cycles` are the findings of `cold-start-cycle`. A namespace narrows what is reported, not what is weighed.
    pub fn of(start: &ColdStart, mut cycles: Vec<Finding>, namespace: Option<&str>) -> Forecast {
        let is_shown = |id: &ObjectRef| namespace.is_none_or(|name| id.namespace == name);
        let shown = |ids: Vec<ObjectRef>| -> Vec<ObjectRef> { ids.into_iter().filter(is_shown).collect() };
        cycles.retain(|finding| namespace.is_none_or(|name| finding.touches(name)));
        let dead_end = |id: NodeId| {
            let reason = start.graph.dead_end(id)?;
            let held = shown(start.workloads_among(start.solution.victims(&start.graph, id).iter().chain([&id])));
            let object = start.graph.node(id).object.clone();
            (!held.is_empty()).then(|| DeadEnd {
                object,
                reason: reason.to_string(),
                certain: reason.is_certain(),
                affected: held,
            })
        };
        let mut dead_ends: Vec<DeadEnd> = start.graph.ids().filter_map(dead_end).collect();
        dead_ends.sort_by(|a, b| a.object.cmp(&b.object));
        Forecast {
            waves: start.waves().into_iter().map(shown).filter(|wave| !wave.is_empty()).collect(),
            blocked: shown(start.in_state(State::Blocked)),
            at_risk: shown(start.in_state(State::AtRisk)),
            cycles: cycles.iter().map(|finding| finding.chain.clone()).collect(),
            findings: cycles,
            dead_ends,
            arrows: arrows(start, &is_shown),
        }
    }

    pub fn is_certain_to_fail(&self) -> bool {
        !self.blocked.is_empty()
            || self.findings.iter().any(|finding| finding.severity == crate::rules::Severity::Error)
    }

    pub fn may_fail(&self) -> bool {
        self.is_certain_to_fail() || !self.at_risk.is_empty() || !self.findings.is_empty()
    }

    pub fn text(&self, wide: bool) -> String {
        let most = if wide { usize::MAX } else { 8 };
        let mut text = String::new();
        let waves =
            self.waves.iter().enumerate().map(|(index, wave)| (style(format!("Wave {}", index + 1)).green(), wave));
        let held = [(style("At risk".into()).yellow(), &self.at_risk), (style("Blocked".into()).red(), &self.blocked)];
        for (title, workloads) in waves.chain(held).filter(|(_, workloads)| !workloads.is_empty()) {
            text += &format!("{}: {}\n", title.bold(), count(workloads.len(), "workload"));
            text.extend(workloads.iter().take(most).map(|id| format!("  {}\n", printable(id))));
            if workloads.len() > most {
                text += &format!("  … and {} more; -o wide lists all\n", workloads.len() - most);
            }
        }
        for finding in &self.findings {
            text += &format!(
                "\n{}",
                findings::explanation(finding, if wide { super::Detail::Wide } else { super::Detail::Brief })
            );
        }
        for DeadEnd { object, reason, certain, affected } in &self.dead_ends {
            let title = if *certain { style("dead end").red() } else { style("possible dead end").yellow() };
            let (cause, affected) = (printable(format!("{object}: {reason}")), printable(listing(affected, most)));
            text += &format!("\n{}  {cause}\n  Affected: {affected}\n", title.bold());
        }
        text
    }
}

/// The edges that hold workloads; or, when nothing is held, those that put workloads in order.
fn arrows(start: &ColdStart, is_shown: &dyn Fn(&ObjectRef) -> bool) -> Vec<Arrow> {
    let (graph, solution) = (&start.graph, &start.solution);
    let on_cycle: BTreeSet<EdgeId> = solution.cycles.iter().flat_map(|cycle| &cycle.edges).copied().collect();
    let any_held = graph.ids().any(|id| solution.state(id) != State::Free);
    let is_drawn = |edge: &EdgeId| {
        let edge = graph.edge(*edge);
        match (any_held, solution.state(edge.from)) {
            // The control plane and the nodes are in every story, and matter only when they wait for something.
            (false, _) => {
                edge.reason.is_certain() && (start.workloads.contains(&edge.to) || !graph.outgoing(edge.to).is_empty())
            }
            (true, State::Blocked) => edge.reason.is_certain() && solution.state(edge.to) == State::Blocked,
            (true, state) => state != State::Free && solution.state(edge.to) != State::Free,
        }
    };
    let mut pending: Vec<NodeId> = graph.ids().filter(|id| is_shown(&graph.node(*id).object)).collect();
    let mut drawn: HashMap<NodeId, Vec<EdgeId>> = HashMap::new();
    while let Some(id) = pending.pop() {
        drawn.entry(id).or_insert_with(|| {
            let edges: Vec<EdgeId> = graph.outgoing(id).iter().copied().filter(is_drawn).collect();
            pending.extend(edges.iter().map(|edge| graph.edge(*edge).to));
            edges
        });
    }
    let edges: BTreeSet<EdgeId> = drawn.into_values().flatten().collect();
    edges.into_iter().map(|edge| Arrow { link: graph.link(edge), on_cycle: on_cycle.contains(&edge) }).collect()
}
