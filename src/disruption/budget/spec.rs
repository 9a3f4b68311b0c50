//! What one disruption budget asks for, and of which pods.

use std::sync::Arc;

use kube::core::Expression;

use crate::kinds::{DisruptionBudget, Limit, Workload};
use crate::model::{LabelSelector, Labels, Object};

/// One PodDisruptionBudget.
#[derive(Debug)]
pub struct Budget {
    pub object: Arc<Object>,
    pub fields: Arc<DisruptionBudget>,
    pub limit: Limit,
    /// Its position among those of its namespace.
    pub(in crate::disruption) position: usize,
}

impl Budget {
    /// Whether the disruption controller has written a status for the present spec.
    pub fn is_observed(&self) -> bool {
        let observed = self.fields.status.observed_generation.unwrap_or(0);
        self.object.from_server && observed > 0 && observed >= self.object.generation.unwrap_or(0)
    }

    /// Whether it is known to wait for its controller. The eviction API refuses until then.
    pub fn is_lagging(&self) -> bool {
        let observed = self.fields.status.observed_generation.unwrap_or(0);
        self.object.from_server && observed < self.object.generation.unwrap_or(0)
    }

    pub(super) fn selector(&self) -> Option<&LabelSelector> {
        // Before policy/v1, an empty selector selected nothing.
        self.fields.selector.as_ref().filter(|selector| !(selector.selects_all() && self.object.version == "v1beta1"))
    }

    /// Whether it tells apart the pods or the revisions of one workload.
    pub fn picks_by_generated_label(&self) -> bool {
        let is_generated = |(key, requirement): (&str, &Expression)| {
            Workload::generates_label(key)
                && !matches!(requirement, Expression::Exists(_) | Expression::DoesNotExist(_))
        };
        self.selector().is_some_and(|selector| selector.requirements().any(is_generated))
    }

    pub fn selects(&self, labels: &Labels) -> bool {
        self.selector().is_some_and(|selector| selector.matches(labels))
    }
}
