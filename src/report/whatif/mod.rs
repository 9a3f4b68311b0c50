//! A maintenance: whether it finishes, what stays down, why, and the way out.

mod findings;
mod ways_out;

use std::collections::BTreeSet;

use serde::Serialize;

use super::coldstart::Forecast;
use crate::disruption::placement::Cluster;
use crate::graph::Link;
use crate::model::prose::listing;
use crate::model::{Gap, ObjectRef, Origin, View, kinds};
use crate::rules::{Context, Finding};
use crate::waits::disruption::{self, Action, Finishes, Loss, Maintenance, Outcome};
use crate::waits::{Scenario, Start, Waits};
pub use ways_out::WayOut;

/// The JSON form, and all that the other forms are drawn from.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Prediction {
    /// `drain` or `lose`.
    pub action: &'static str,
    pub nodes: Vec<ObjectRef>,
    pub one_by_one: bool,
    pub replace: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finishes: Option<Finishes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sticks_at: Option<ObjectRef>,
    /// The number of pods that are evicted or lost.
    pub displaced: usize,
    pub held: Vec<ObjectRef>,
    pub down: BTreeSet<ObjectRef>,
    pub at_risk: BTreeSet<ObjectRef>,
    pub degraded: BTreeSet<ObjectRef>,
    pub interrupted: BTreeSet<ObjectRef>,
    pub already_down: BTreeSet<ObjectRef>,
    pub losses: Vec<Loss>,
    pub chain: Vec<Link>,
    pub findings: Vec<Finding>,
    pub ways_out: Vec<WayOut>,
    /// Why the answer is not certain, a sentence each.
    pub unknown: Vec<String>,
    pub notes: Vec<String>,
    pub gaps: BTreeSet<Gap>,
    /// Whether that has other reasons than `gaps`.
    #[serde(skip)]
    pub is_undecided: bool,
}

impl Prediction {
    pub fn of(context: &Context, maintenance: &Maintenance) -> Prediction {
        let (view, cluster) = (context.view, Cluster::of(context.view));
        let loses_all = maintenance.action == Action::Lose && maintenance.nodes.len() == cluster.nodes.len();
        if loses_all && maintenance.replaces && cluster.unseen.is_empty() {
            let outcome = disruption::predict(&context.inputs(), maintenance, cluster);
            return Prediction::new(view, maintenance, &outcome).into_cold_start(context);
        }
        let waits = Waits::of(&context.inputs(), &Scenario::Maintenance(maintenance.clone()), Start::Everywhere);
        let nothing = Outcome::default();
        let outcome = waits.outcome.as_ref().unwrap_or(&nothing);
        let mut troubles = findings::of(&waits, outcome, maintenance);
        let mut prediction = Prediction::new(view, maintenance, outcome);
        if !troubles.is_empty() && ways_out::tries(view, outcome) == 0 {
            prediction.notes.push("No way out was tried, since so many pods are involved.".into());
        }
        Prediction {
            chain: disruption::chain(&waits),
            ways_out: ways_out::find(context, maintenance, outcome, &mut troubles),
            findings: troubles.into_iter().map(|trouble| trouble.finding).collect(),
            ..prediction
        }
    }

    fn new(view: &View, maintenance: &Maintenance, outcome: &Outcome) -> Prediction {
        let is_drain = maintenance.action != Action::Lose;
        let coverage = &view.snapshot.coverage;
        let mut unknown: Vec<String> = Vec::new();
        if let Some(doubt) = outcome.doubt.as_ref().filter(|_| is_drain) {
            unknown.push(format!("The drain sticks if {}.", doubt.text));
        }
        if outcome.was_given_up {
            unknown.push("Too many pods wait for too long to play this through. Ask about fewer nodes.".into());
        }
        if coverage.origin == Origin::Files {
            unknown.push("The files may lack budgets, webhooks or pods. If they hold all, add --complete.".into());
        }
        let is_undecided = !unknown.is_empty() || (!outcome.unseen.is_empty() && coverage.gaps.is_empty());
        if !outcome.unseen.is_empty() {
            let kinds = listing(outcome.unseen.iter().map(|kind| &kind.kind), usize::MAX);
            let hint = if coverage.gaps.is_empty() { " If this is an older snapshot, take a new one." } else { "" };
            unknown.push(format!("Objects or fields are missing that the answer rests on: {kinds}.{hint}"));
        }
        let finishes = match outcome.finishes {
            Finishes::Yes if !unknown.is_empty() => Finishes::Unknown,
            other => other,
        };
        Prediction {
            action: if is_drain { "drain" } else { "lose" },
            nodes: maintenance.nodes.iter().map(|name| kinds::NODE.object("", name)).collect(),
            one_by_one: maintenance.action == Action::DrainOneByOne,
            replace: maintenance.replaces,
            finishes: is_drain.then_some(finishes),
            sticks_at: outcome.sticks_at.clone(),
            displaced: outcome.displaced,
            held: outcome.held.clone(),
            down: outcome.down.clone(),
            at_risk: outcome.at_risk.clone(),
            degraded: outcome.degraded.clone(),
            interrupted: outcome.interrupted.clone(),
            already_down: outcome.already_down.clone(),
            losses: outcome.losses.clone(),
            chain: Vec::new(),
            findings: Vec::new(),
            ways_out: Vec::new(),
            unknown,
            notes: notes(outcome),
            gaps: coverage.gaps.clone(),
            is_undecided,
        }
    }

    /// When every node is lost and replaced, the control plane restarts too and every workload starts from nothing.
    fn into_cold_start(mut self, context: &Context) -> Prediction {
        let forecast = Forecast::of(context, None);
        self.findings = forecast.findings;
        self.findings.extend(forecast.dead_ends.iter().map(findings::of_dead_end));
        self.chain = forecast.cycles.concat();
        self.down = forecast.blocked.into_iter().collect();
        self.at_risk = forecast.at_risk.into_iter().collect();
        self.interrupted = forecast.waves.into_iter().flatten().collect();
        self.interrupted.retain(|id| !self.down.contains(id) && !self.at_risk.contains(id));
        (self.degraded, self.already_down) = Default::default();
        self.notes.push("This is a cold start, which `kubectl extguard coldstart` shows wave by wave.".into());
        self
    }

    pub fn has_failed(&self) -> bool {
        self.finishes == Some(Finishes::No) || !self.down.is_empty()
    }
}

fn notes(outcome: &Outcome) -> Vec<String> {
    let mut notes = Vec::new();
    if !outcome.uncordoned.is_empty() {
        let nodes = listing(&outcome.uncordoned, 3);
        notes.push(format!("Admission refuses the cordon of {nodes}. kubectl goes on, and new pods may land there."));
    }
    if !outcome.eviction_webhooks.is_empty() {
        notes.push(format!(
            "Webhook {} sees evictions, and is taken to allow them. `kubectl drain --dry-run=server` asks it.",
            listing(&outcome.eviction_webhooks, 3)
        ));
    }
    notes
}
