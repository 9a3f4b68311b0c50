//! Jobs and CronJobs. Neither is expected to run all the time, so neither is a [`Workload`] at a cold start.

use super::pod::PodSpec;
use super::{Conditions, Kind, Known, PodShape, Workload, fields};
use crate::model::{GroupKind, Labels, Object, kinds};

fields! {
    pub struct Job {
        spec: JobSpec = "spec",
        conditions: Conditions = "status.conditions",
        backoff_limit: Known<Option<i64>> = "spec.backoffLimit",
        failed: Known<i64> = "status.failed",
        ready: Known<i64> = "status.ready",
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
        matches!((self.failed, self.backoff_limit), (Ok(failed), Ok(limit)) if failed < limit.unwrap_or(DEFAULT_LIMIT))
    }

    fn has(&self, condition: &str) -> bool {
        self.conditions.get(condition).is_some_and(|condition| condition.is_true())
    }

    /// The pods that it would create. `object` is the Job itself.
    pub fn pods(&self, object: &Object) -> Workload {
        self.spec.pods(object)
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
