//! What no object settles. A trial takes each doubt one way or the other, and what differs between trials is at risk.

use crate::model::Assumption;

/// Each names the favourable case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    OldPodStillAnswers,
    NewPodsAreQuick,
    AssumedWaitsAreUnreal,
    OperatorReplacesPod,
    OperatorLiftsBudget,
    UnknownBudgetAllows,
    AutoscalerAddsNode,
    SchedulerPreempts,
    UnmodelledPlacementWorks,
    UnreadyPodRecovers,
    FinalizerIsRemoved,
    JobTriesAgain,
    JobPodFails,
    NodeControllerEvicts,
    NodeKeepsItsName,
    CallsFailAtOnce,
    NewPodAsksForLess,
    UnlistedPodIsOfUse,
}

/// For what differs between trials that took every doubt alike.
pub const ORDER: Assumption =
    Assumption::of("unlucky-order", "pods are evicted in an unlucky order, or placed on unlucky nodes");

impl Doubt {
    /// What has to be assumed for the trouble that depends on it.
    pub fn assumption(self) -> Assumption {
        let (id, text) = match self {
            Doubt::OldPodStillAnswers => ("race-lost", "the old backend has stopped answering by then; that is a race"),
            Doubt::NewPodsAreQuick => ("gap-hit", "the next eviction comes before the new pods are ready"),
            Doubt::AssumedWaitsAreUnreal => ("waits-are-real", "each wait or refusal that is only assumed does happen"),
            Doubt::OperatorReplacesPod => ("not-replaced", "its controller, whose ways are unknown, makes no new pod"),
            Doubt::OperatorLiftsBudget => {
                ("budget-stays", "no operator moves the pod or lifts the budget when the node is cordoned, as some do")
            }
            Doubt::UnknownBudgetAllows => ("budget-refuses", "a budget refuses whose counts could not be worked out"),
            Doubt::AutoscalerAddsNode => ("no-node-added", "the cluster's autoscaler adds no node that suits the pod"),
            Doubt::SchedulerPreempts => {
                ("preemption", "preemption goes against it; the scheduler picks its victims only at the time")
            }
            Doubt::UnmodelledPlacementWorks => {
                ("not-placed", "another scheduler, a scheduling gate or a device claim keeps the pod from any node")
            }
            Doubt::UnreadyPodRecovers => ("stays-unready", "what keeps a pod from being ready now goes on doing so"),
            Doubt::FinalizerIsRemoved => ("finalizer-stays", "the finalizer's controller does not remove it"),
            Doubt::JobTriesAgain => ("job-gives-up", "the Job counts the lost pod as its last failure"),
            Doubt::JobPodFails => ("job-pod-succeeds", "the evicted pod exits with 0, and its Job counts it as done"),
            Doubt::NodeControllerEvicts => {
                ("evictions-stop", "the node controller stops evicting first, as it does when most of a zone is down")
            }
            Doubt::NodeKeepsItsName => ("node-renamed", "the fresh node has another name, and none of the old disks"),
            Doubt::NewPodAsksForLess => {
                ("resize-stays", "the new pod is given as much as the old one, which may have been resized in place")
            }
            Doubt::UnlistedPodIsOfUse => ("needs-its-service", "a ready pod is of no use while its Service lacks it"),
            Doubt::CallsFailAtOnce => {
                ("calls-hang", "calls to backends that are down hang, and are not refused at once")
            }
        };
        Assumption::of(id, text)
    }
}
