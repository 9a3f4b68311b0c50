//! How a Deployment replaces its pods, and the autoscalers that set how many there are.

use serde_json::Value;

use super::{Amount, Kind, Known, fields};
use crate::model::{GroupKind, LabelSelector, Text, kinds};

/// Of both `maxUnavailable` and `maxSurge`.
const DEFAULT: Amount = Amount::Percent(25);

fields! {
    pub struct Rollout {
        pub strategy: Known<Strategy> = "spec.strategy",
        pub selector: Known<LabelSelector> = "spec.selector",
    }

    pub struct Strategy {
        kind: Text = "type",
        max_unavailable: Option<Value> = "rollingUpdate.maxUnavailable",
        max_surge: Option<Value> = "rollingUpdate.maxSurge",
    }

    pub struct Autoscaler {
        pub target_kind: Text = "spec.scaleTargetRef.kind",
        pub target_name: Text = "spec.scaleTargetRef.name",
        pub min_replicas: Option<i64> = "spec.minReplicas",
    }
}

impl Kind for Rollout {
    const KINDS: &[GroupKind] = &[kinds::DEPLOYMENT];
}

impl Kind for Autoscaler {
    const KINDS: &[GroupKind] = &[kinds::AUTOSCALER];
}

impl Strategy {
    /// How many old pods may go before any new one is ready. Unlike a budget's, this percentage rounds down.
    pub fn may_stop(&self, replicas: i64) -> i64 {
        if self.kind == "Recreate" {
            return replicas;
        }
        let amount = |written: &Option<Value>| written.as_ref().and_then(Amount::parse).unwrap_or(DEFAULT);
        let unavailable = match amount(&self.max_unavailable) {
            Amount::Pods(pods) => pods,
            Amount::Percent(percent) => percent.saturating_mul(replicas) / 100,
        };
        // With neither, the controller lets one go.
        if unavailable == 0 && amount(&self.max_surge).rounded_up(replicas) == 0 { 1 } else { unavailable }
    }
}
