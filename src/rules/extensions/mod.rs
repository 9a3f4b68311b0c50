//! Runtime-extension rules.

mod blocking;
mod missing;
mod remedies;
mod stale;
#[cfg(test)]
mod tests;
mod unreachable;

use std::collections::BTreeMap;

use super::{Context, Finding, Rule};
use crate::cluster_api::CLUSTER;
use crate::cluster_api::plans::Victim;
use crate::graph::{EdgeKind, Goal, Link, Node, Reason};
use crate::model::prose::{count, listing};
use crate::model::{Object, ObjectRef};
use crate::waits::Waits;

pub const RULES: &[Rule] = &[stale::RULE, unreachable::RULE, missing::RULE, blocking::RULE];

/// The chains of a fleet's Clusters all look alike, and `affected` has every one.
const MAX_LINKS: usize = 4;

fn link(from: &Object, reason: Reason, to: &ObjectRef) -> Link {
    let goal = if from.deleted.is_some() { Goal::GONE } else { Goal::RECONCILED };
    Link { from: Node::new(&from.id, goal), to: Node::new(to, Goal::SERVING), kind: EdgeKind::Required, reason }
}

/// Fills in the chain and the victims of a config that is stale or unreachable, as the model has them.
fn add_victims(finding: &mut Finding, context: &Context, config: &ObjectRef) {
    let waits = Waits::now(&context.inputs());
    let mut causes = waits.causes_from(config);
    // A class comes before the Clusters that wait for it.
    causes.sort_by_key(|cause| (cause.held.object.is(&CLUSTER), &cause.held.object));
    finding.chain = causes.iter().take(MAX_LINKS).filter_map(|cause| cause.link()).collect();
    finding.affected = waits.held_by(config);
}

/// "the creation of 2 Clusters and the deletion of cluster/old (fleet)".
fn what_is_held(victims: &[Victim]) -> String {
    let (certain, assumed): (Vec<&Victim>, Vec<&Victim>) =
        victims.iter().partition(|victim| victim.reason.is_certain());
    match (stages(&certain), stages(&assumed)) {
        (only, none) | (none, only) if none.is_empty() => only,
        (certain, assumed) => format!("{certain}, and probably {assumed}"),
    }
}

fn stages(victims: &[&Victim]) -> String {
    let mut by_stage: BTreeMap<(&str, &str), Vec<&ObjectRef>> = BTreeMap::new();
    for Victim { object, stuck, .. } in victims {
        let stage = if object.id.is(&CLUSTER) { stuck.holds() } else { "variables" };
        by_stage.entry((stage, &object.id.kind)).or_default().push(&object.id);
    }
    let part = |((stage, kind), objects): (&(&str, &str), &Vec<&ObjectRef>)| match objects.as_slice() {
        [only] => format!("the {stage} of {only}"),
        several => format!("the {stage} of {}", count(several.len(), kind)),
    };
    listing(by_stage.iter().map(part), 4)
}

fn assumptions<'a>(reasons: impl IntoIterator<Item = &'a Reason>) -> Vec<String> {
    let assumptions = reasons.into_iter().flat_map(|reason| &reason.assumptions);
    let distinct: std::collections::BTreeSet<String> = assumptions.map(ToString::to_string).collect();
    distinct.into_iter().collect()
}
