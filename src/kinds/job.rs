//! Jobs and CronJobs. Neither is expected to run all the time, so neither is a [`Workload`] at a cold start.

use super::pod::PodSpec;
use super::{Conditions, Kind, Known, PodShape, Workload, fields};
use crate::model::{GroupKind, Labels, Object, Text, kinds};

fields! {
    pub struct Job {
        spec: JobSpec = "spec",
        conditions: Conditions = "status.conditions",
        backoff_limit: Known<Option<i64>> = "spec.backoffLimit",
        backoff_limit_per_index: Known<Option<i64>> = "spec.backoffLimitPerIndex",
        replacement_policy: Known<Text> = "spec.podReplacementPolicy",
        failure_rules: Known<Vec<FailureRule>> = "spec.podFailurePolicy.rules",
        failed: Known<i64> = "status.failed",
        ready: Known<i64> = "status.ready",
    }

    struct FailureRule {
        action: Text = "action",
        exit_operator: Text = "onExitCodes.operator",
        exit_codes: Vec<i64> = "onExitCodes.values",
        conditions: Vec<ConditionPattern> = "onPodConditions",
    }

    struct ConditionPattern {
        name: Text = "type",
        status: Text = "status",
    }

    pub struct CronJob {
        pub is_suspended: bool = "spec.suspend",
        job: JobSpec = "spec.jobTemplate.spec",
    }

    struct JobSpec {
        is_suspended: bool = "suspend",
        pod_labels: Labels = "template.metadata.labels",
        pod: PodSpec = "template.spec",
    }
}

impl Kind for Job {
    const KINDS: &[GroupKind] = &[kinds::JOB];
}

impl Kind for CronJob {
    const KINDS: &[GroupKind] = &[kinds::CRON_JOB];
}

impl Job {
    pub fn has_failed(&self) -> bool {
        self.has("Failed")
    }

    pub fn has_succeeded(&self) -> bool {
        self.has("Complete")
    }

    pub fn has_ready_pod(&self) -> bool {
        self.ready.is_ok_and(|ready| ready > 0)
    }

    /// Whether it should have a pod now.
    pub fn wants_pods(&self) -> bool {
        !self.spec.is_suspended && !self.has_failed() && !self.has("Complete")
    }

    /// Whether it is known to make another pod after one more has failed, as an evicted one does.
    pub fn survives_a_failure(&self) -> bool {
        const DEFAULT_LIMIT: i64 = 6;
        let (Ok(failed), Ok(limit), Ok(limit_per_index), Ok(rules)) =
            (self.failed, self.backoff_limit, self.backoff_limit_per_index, &self.failure_rules)
        else {
            return false;
        };
        // The first rule that matches decides.
        for rule in rules {
            if rule.matches_disruptions() && rule.action == "Ignore" {
                return true;
            }
            let ends_it = rule.action == "FailJob" || rule.action == "FailIndex";
            if ends_it && (rule.matches_disruptions() || rule.matches_a_kill()) {
                return false;
            }
        }
        match limit_per_index {
            // All failures so far may have been of this pod's index.
            Some(per_index) => failed < per_index && limit.is_none_or(|limit| failed < limit),
            None => failed < limit.unwrap_or(DEFAULT_LIMIT),
        }
    }

    /// Whether it makes a new pod only once the old one has stopped, and not as soon as that is deleted.
    pub fn waits_for_old_pods(&self) -> Known<bool> {
        let (policy, rules) = (self.replacement_policy.clone()?, self.failure_rules.clone()?);
        // A failure policy allows no other replacement policy, and so a manifest need not name it.
        Ok(policy == "Failed" || !rules.is_empty())
    }

    fn has(&self, condition: &str) -> bool {
        self.conditions.get(condition).is_some_and(|condition| condition.is_true())
    }

    /// The pods that it would create. `object` is the Job itself.
    pub fn pods(&self, object: &Object) -> Workload {
        self.spec.pods(object)
    }
}

impl FailureRule {
    fn matches_disruptions(&self) -> bool {
        self.conditions.iter().any(|pattern| pattern.name == "DisruptionTarget" && pattern.status != "False")
    }

    /// Whether it matches a container that SIGKILL or SIGTERM has ended.
    fn matches_a_kill(&self) -> bool {
        let is_listed = [137, 143].map(|code| self.exit_codes.contains(&code));
        match self.exit_operator.as_str() {
            "In" => is_listed.contains(&true),
            "NotIn" => is_listed.contains(&false),
            _ => false,
        }
    }
}

impl CronJob {
    /// The pods that its next Job would create. `object` is the CronJob itself.
    pub fn pods(&self, object: &Object) -> Workload {
        self.job.pods(object)
    }
}

impl JobSpec {
    fn pods(&self, object: &Object) -> Workload {
        Workload {
            pod_labels: self.pod_labels.clone(),
            pod: PodShape::of(&self.pod),
            ..Workload::behind(object, object.id.clone())
        }
    }
}
