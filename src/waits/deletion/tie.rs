//! Several workloads that the signs of a finalizer's controller point to equally.

use super::attribution::{Condition, Controller};
use crate::model::prose::listing;
use crate::model::{ObjectRef, kinds};

pub struct Tie {
    pub workloads: Vec<ObjectRef>,
    /// The position, among the controllers, of the first of these that does not run.
    pub first_stopped: Option<usize>,
    pub all_are_down: bool,
    pub evidence: String,
}

impl Tie {
    pub fn among(controllers: &[Controller]) -> Option<Tie> {
        let mut workloads: Vec<ObjectRef> = Vec::new();
        let mut down: Vec<&ObjectRef> = Vec::new();
        let mut first_stopped = None;
        for (position, controller) in controllers.iter().enumerate() {
            let Some(runner) = &controller.runner else { continue };
            // A DaemonSet that wants no pod is meant for nodes of another sort.
            if runner.is(&kinds::DAEMON_SET) && controller.condition == Condition::ScaledToZero {
                continue;
            }
            workloads.push(runner.clone());
            if controller.condition != Condition::Running {
                down.push(runner);
                first_stopped.get_or_insert(position);
            }
        }
        if workloads.len() < 2 {
            return None;
        }
        let state = match down.len() {
            0 => "all of them run".to_owned(),
            1 => format!("{} is down", listing(&down, 1)),
            _ => format!("{} are down", listing(&down, 4)),
        };
        let evidence = format!("A tie: the signs point to {} alike, and {state}", listing(&workloads, 4));
        Some(Tie { all_are_down: down.len() == workloads.len(), workloads, first_stopped, evidence })
    }
}
