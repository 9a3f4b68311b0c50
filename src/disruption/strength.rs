//! Budgets at full strength: what each would allow if every pod that it should select were ready.
//!
//! Templates speak for the pods of built-in workloads, so manifests can be judged and no such pod's body is read.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::budget::{Budget, Budgets, Scale, Tally};
use crate::kinds::{Autoscaler, CronJob, Job, Kind, Pod, Workload, workloads};
use crate::model::{Depth, Labels, Object, ObjectRef, Text, Truth, View, kinds};

/// The Job controller gives every pod this label.
pub const JOB_NAME: &str = "batch.kubernetes.io/job-name";
const MIRROR: &str = "kubernetes.io/config.mirror";

/// The pods of one controller that a budget selects, or one pod without a controller.
#[derive(Clone, Debug)]
pub struct Member {
    pub scale: Scale,
    /// How many can be healthy for good. A Job's cannot.
    pub pods: i64,
    /// Whether its template is selected. Otherwise an operator or the pods themselves have set the labels.
    pub by_template: bool,
    pub is_autoscaled: bool,
}

pub struct Strength {
    pub budget: Rc<Budget>,
    pub members: BTreeMap<ObjectRef, Member>,
}

/// Those of one namespace.
pub struct Strengths {
    pub all: Vec<Strength>,
    /// Budgets that select the same pods, with the members that those belong to.
    pub overlaps: BTreeMap<Vec<ObjectRef>, BTreeSet<ObjectRef>>,
}

/// Whether a drain evicts this pod. It leaves those of DaemonSets, and mirror pods.
pub fn is_drained(pod: &Object) -> bool {
    !pod.annotations.contains_key(MIRROR) && pod.controller().is_none_or(|owner| owner.kind != "DaemonSet")
}

impl Member {
    /// Whether a drain has to evict its pods, which do not end by themselves.
    pub fn is_drained(&self) -> bool {
        self.pods > 0 && !matches!(self.scale, Scale::Lacking(_))
    }
}

impl Strength {
    pub fn tally(&self) -> Tally {
        let mut tally = Tally::new(&self.budget);
        for member in self.members.values() {
            tally.add_many(&member.scale, member.pods.max(1));
            tally.healthy = tally.healthy.saturating_add(member.pods);
        }
        tally
    }
}

impl Strengths {
    pub fn of(view: &View, namespace: &Text) -> Strengths {
        let budgets = Budgets::of(view, namespace);
        let all = budgets.all.iter().map(|budget| Strength { budget: Rc::clone(budget), members: BTreeMap::new() });
        let mut strengths = Strengths { all: all.collect(), overlaps: BTreeMap::new() };
        if !budgets.all.is_empty() {
            strengths.add_workloads(view, &budgets, namespace);
            strengths.add_jobs(view, &budgets, namespace);
            strengths.add_live_pods(view, &budgets);
        }
        strengths
    }

    fn add_workloads(&mut self, view: &View, budgets: &Budgets, namespace: &Text) {
        let mut least: BTreeMap<(Text, Text), i64> = BTreeMap::new();
        for object in view.list(&kinds::AUTOSCALER, namespace, Depth::SelectedFields) {
            if let Some(scaler) = Autoscaler::parse(object) {
                least.insert((scaler.target_kind, scaler.target_name), scaler.min_replicas.unwrap_or(1));
            }
        }
        for workload in workloads(view, namespace).iter().filter(|workload| workload.replicas > 0) {
            let id = &workload.id;
            let autoscaled = least.get(&(id.kind.clone(), id.name.clone()));
            let pods = workload.replicas.max(autoscaled.copied().unwrap_or(0));
            let scale =
                if id.is(&kinds::DAEMON_SET) { Scale::Lacking(id.clone()) } else { Scale::Replicas(id.clone(), pods) };
            let member = Member { scale, pods, by_template: true, is_autoscaled: autoscaled.is_some() };
            self.add_template(budgets, id, &workload.pod_labels, &member);
        }
    }

    /// Those of a cluster show in their pods.
    fn add_jobs(&mut self, view: &View, budgets: &Budgets, namespace: &Text) {
        let jobs = view.snapshot.list(&kinds::JOB, namespace).chain(view.snapshot.list(&kinds::CRON_JOB, namespace));
        for object in jobs.filter(|object| !object.from_server) {
            let of_job = Job::parse(object).filter(Job::wants_pods).map(|job| job.pods(object));
            let of_cron_job = CronJob::parse(object).filter(|job| !job.is_suspended).map(|job| job.pods(object));
            let Some(Workload { mut pod_labels, .. }) = of_job.or(of_cron_job) else { continue };
            pod_labels.extend([JOB_NAME, "job-name"].map(|key| (key.to_owned(), object.id.name.to_string())));
            let member =
                Member { scale: Scale::Lacking(object.id.clone()), pods: 0, by_template: true, is_autoscaled: false };
            self.add_template(budgets, &object.id, &pod_labels, &member);
        }
    }

    fn add_template(&mut self, budgets: &Budgets, id: &ObjectRef, labels: &Labels, member: &Member) {
        let mut selecting = budgets.selecting(labels);
        // Such a budget may be for some of the pods only.
        selecting.retain(|budget| !budget.picks_by_generated_label());
        for budget in &selecting {
            self.all[budget.position].members.insert(id.clone(), member.clone());
        }
        if member.is_drained() {
            self.note_overlap(&selecting, id);
        }
    }

    fn add_live_pods(&mut self, view: &View, budgets: &Budgets) {
        for budget in &budgets.all {
            for pod in budgets.pods(view, budget) {
                let scale = Scale::of(view, pod);
                let id = scale.controller().unwrap_or(&pod.id).clone();
                let member = Member { scale, pods: 0, by_template: false, is_autoscaled: false };
                let member = self.all[budget.position].members.entry(id.clone()).or_insert(member);
                if member.by_template || id.is(&kinds::JOB) {
                    continue;
                }
                view.find(&pod.id, Depth::SelectedFields);
                if Pod::is_active(pod) != Truth::False {
                    member.pods += 1;
                    if is_drained(pod) {
                        self.note_overlap(&budgets.selecting(&pod.labels), &id);
                    }
                }
            }
        }
    }

    fn note_overlap(&mut self, selecting: &[&Rc<Budget>], member: &ObjectRef) {
        if selecting.len() > 1 {
            let ids = selecting.iter().map(|budget| budget.object.id.clone()).collect();
            self.overlaps.entry(ids).or_default().insert(member.clone());
        }
    }
}
