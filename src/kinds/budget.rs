//! PodDisruptionBudgets.

use std::fmt;

use serde_json::Value;

use super::{Conditions, Kind, fields};
use crate::model::{GroupKind, LabelSelector, Text, kinds};

fields! {
    pub struct DisruptionBudget {
        /// `None` selects no pod, and an empty one every pod of the namespace.
        pub selector: Option<LabelSelector> = "spec.selector",
        min_available: Option<Value> = "spec.minAvailable",
        max_unavailable: Option<Value> = "spec.maxUnavailable",
        unhealthy_policy: Text = "spec.unhealthyPodEvictionPolicy",
        pub status: BudgetStatus = "status",
    }

    pub struct BudgetStatus {
        pub observed_generation: Option<i64> = "observedGeneration",
        pub expected: i64 = "expectedPods",
        pub desired: i64 = "desiredHealthy",
        pub healthy: i64 = "currentHealthy",
        conditions: Conditions = "conditions",
    }
}

impl Kind for DisruptionBudget {
    const KINDS: &[GroupKind] = &[kinds::DISRUPTION_BUDGET];
}

/// A number of pods, or a share of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Amount {
    Pods(i64),
    Percent(i64),
}

impl Amount {
    /// `None` for what the API server would refuse.
    pub fn parse(value: &Value) -> Option<Amount> {
        let valid = |number: &i64| (0..=i64::from(i32::MAX)).contains(number);
        match value {
            Value::String(text) => text.strip_suffix('%')?.parse().ok().filter(valid).map(Amount::Percent),
            _ => value.as_i64().filter(valid).map(Amount::Pods),
        }
    }

    pub fn rounded_up(self, total: i64) -> i64 {
        match self {
            Amount::Pods(pods) => pods,
            Amount::Percent(percent) => percent.saturating_mul(total).saturating_add(99) / 100,
        }
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Amount::Pods(pods) => write!(f, "{pods}"),
            Amount::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}

/// What a budget asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    MinAvailable(Amount),
    MaxUnavailable(Amount),
    /// Neither field is set. Such a budget expects no pod, and so allows no eviction.
    Unset,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Limit::MinAvailable(amount) => write!(f, "minAvailable {amount}"),
            Limit::MaxUnavailable(amount) => write!(f, "maxUnavailable {amount}"),
            Limit::Unset => f.write_str("neither minAvailable nor maxUnavailable"),
        }
    }
}

impl DisruptionBudget {
    /// `None` for a manifest that the API server would refuse.
    pub fn limit(&self) -> Option<Limit> {
        match (&self.min_available, &self.max_unavailable) {
            (None, None) => Some(Limit::Unset),
            (Some(least), None) => Amount::parse(least).map(Limit::MinAvailable),
            (None, Some(most)) => Amount::parse(most).map(Limit::MaxUnavailable),
            (Some(_), Some(_)) => None,
        }
    }

    pub fn always_allows_unready(&self) -> bool {
        self.unhealthy_policy == "AlwaysAllow"
    }
}

impl BudgetStatus {
    /// Why its controller could not compute it. The counts are then those from before.
    pub fn failure(&self) -> Option<Text> {
        let condition = self.conditions.get("DisruptionAllowed")?;
        if condition.reason.as_deref() != Some("SyncFailed") {
            return None;
        }
        Some(condition.message.clone().unwrap_or_default())
    }
}
