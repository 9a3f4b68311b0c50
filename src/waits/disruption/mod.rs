//! The source of edges for maintenance: what waits for what when nodes are drained or lost. `docs/maintenance.md` is
//! the manual.
//!
//! Budgets and room are used up, so who waits for whom depends on what has happened before. The maintenance is
//! therefore played through, several times, and the graph is drawn from what is left waiting at the end.
//!
//! | Module | Answers |
//! | --- | --- |
//! | `owners`, `movers` | Who would replace this pod, and with what? |
//! | `needs` | Which pods must be ready for this write to pass? It asks `startup` and admission |
//! | `hindrances` | What may keep a new pod from starting, though the old one runs? |
//! | `trial` | What happens in one order of events, with one choice for each `doubt`? |
//! | `trials`, `judge` | On what do all trials agree, and what does that mean for each workload? |
//! | `edges` | Why? |

pub(super) mod autoscalers;
mod doubt;
mod edges;
mod hindrances;
mod judge;
mod movers;
mod needs;
mod outcome;
mod owners;
mod removal;
mod setting;
mod trial;
mod trials;

use std::rc::Rc;

pub use super::scenario::{Action, Maintenance};
pub use outcome::{Finishes, Lever, Loss, Outcome, Stake};

use super::explain::summarise;
use super::explanation::Question;
use super::model::Waits;
use super::scenario::Inputs;
use crate::disruption::placement::Cluster;
use crate::graph::Link;
use crate::model::{Depth, GroupKind, View, kinds};
use setting::Setting;

/// The kinds whose bodies a maintenance is predicted from, beyond those that every check reads.
const KINDS: [GroupKind; 7] = [
    kinds::CSI_DRIVER,
    kinds::DISRUPTION_BUDGET,
    kinds::JOB,
    kinds::NODE,
    kinds::PERSISTENT_VOLUME,
    kinds::PERSISTENT_VOLUME_CLAIM,
    kinds::POD,
];

/// The model of a maintenance, with its [`Outcome`].
pub(super) fn build(inputs: &Inputs, maintenance: &Maintenance) -> Waits {
    let setting = Setting::new(inputs, maintenance, Cluster::of(inputs.view));
    let record = trials::run(&setting);
    let mut outcome = Outcome::of(&setting, &record);
    let mut waits = edges::draw(&setting, &record, &mut outcome).solved();
    waits.outcome = Some(outcome);
    waits
}

/// Only the outcome, for trying a way out. `cluster` must hold the view's nodes and pods.
pub fn predict(inputs: &Inputs, maintenance: &Maintenance, cluster: Rc<Cluster>) -> Outcome {
    let setting = Setting::new(inputs, maintenance, cluster);
    Outcome::of(&setting, &trials::run(&setting))
}

/// The edges from the drains and workloads of a model to what holds them.
pub fn chain(waits: &Waits) -> Vec<Link> {
    match waits.starts.first() {
        Some(first) => summarise(waits, &waits.graph.node(*first).object, Question::Start).chain,
        None => Vec::new(),
    }
}

/// For a snapshot, which cannot be asked for more once a node has been named.
pub fn ask_for_bodies(view: &View) {
    for kind in &KINDS {
        drop(view.list(kind, "", Depth::SelectedFields));
    }
}
