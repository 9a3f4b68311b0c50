//! Weighs the signs that a workload, or an account whose workload is gone, is a finalizer's controller.
//!
//! Rights on a kind point at the controller of that kind, and so at a finalizer only if it has the kind's domain.
//! Many may write a ConfigMap, and whoever put a finalizer on one must be told by other signs.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::attribution::{
    Attribution, Condition, Controller, account_of, all_workloads, condition_of, without_workload,
};
use super::rights::{Grant, Grants};
use crate::backends::{self, Service, Workload};
use crate::kinds::{Crd, Kind, Lease};
use crate::model::{Depth, Object, ObjectRef, Resource, View, kinds};
use crate::packs::{deletion, matches_pattern};
use crate::waits::Inputs;

/// What each sign weighs. A candidate needs [`ENOUGH`] in all.
const NAMED_BY_PACK: u32 = 10;
const ADDED_THE_FINALIZER: u32 = 3;
const STRONG: u32 = 2;
const WEAK: u32 = 1;
const ENOUGH: u32 = 2;

pub struct Question<'a> {
    pub resource: &'a Resource,
    pub finalizer: &'a str,
    /// The field manager that added the finalizer; empty if none is recorded.
    pub manager: &'a str,
    pub known: Option<&'a deletion::Controller>,
    pub grants: &'a Grants,
}

#[derive(Default)]
struct Evidence {
    score: u32,
    /// One of them is enough to rely on.
    telling: bool,
    lines: Vec<String>,
}

impl Evidence {
    fn add(&mut self, weight: u32, telling: bool, line: String) {
        self.score += weight;
        self.telling |= telling;
        self.lines.push(line);
    }
}

struct ControllerScorer<'a> {
    inputs: &'a Inputs<'a>,
    question: &'a Question<'a>,
    /// The kind's CRD, if the finalizer belongs to the kind's own API.
    definition: Option<&'a Arc<Object>>,
    native: bool,
    converters: Vec<Arc<Workload>>,
}

pub fn weigh(inputs: &Inputs, question: &Question) -> Attribution {
    let (view, group) = (inputs.view, &question.resource.kind.group);
    let definition = view.snapshot.get(&kinds::CRD.object("", question.resource.qualified_plural()));
    let is_extension = definition.is_some() || (group.contains('.') && !group.ends_with(".k8s.io"));
    let native = is_extension && vendor(question.finalizer).is_none_or(|own| Some(own) == vendor(group));
    let definition = definition.filter(|_| native);
    let converters = definition.and_then(|definition| converters(view, definition)).unwrap_or_default();
    let scales = ControllerScorer { inputs, question, definition, native, converters };

    let mut candidates = scales.candidates();
    let best = candidates.iter().map(|(signs, _)| signs.score).max().unwrap_or_default();
    if best < ENOUGH {
        return scales.nobody();
    }
    let has_rival = candidates
        .iter()
        .any(|(signs, controller)| (ENOUGH..best).contains(&signs.score) && controller.condition == Condition::Running);
    // An editor's role looks just like a plain controller's, and the real one may run under a wildcard.
    let is_outshone = best == ENOUGH && scales.has_generalist();
    candidates.retain(|(signs, _)| signs.score == best);
    let seen_all = question.grants.complete && Workload::KINDS.iter().all(|kind| view.snapshot.covers(kind, ""));
    let all_run = candidates.iter().all(|(_, controller)| controller.condition == Condition::Running);
    let telling = candidates.iter().all(|(signs, _)| signs.telling);
    let certain = best >= NAMED_BY_PACK || (telling && !is_outshone && (all_run || (seen_all && !has_rival)));
    let mut controllers: Vec<Controller> =
        candidates.into_iter().map(|(signs, controller)| Controller { evidence: signs.lines, ..controller }).collect();
    controllers.sort_by_key(|controller| controller.condition);
    Attribution::Found { controllers, certain }
}

impl ControllerScorer<'_> {
    fn candidates(&self) -> Vec<(Evidence, Controller)> {
        let (view, grants) = (self.inputs.view, self.question.grants);
        let grants_of = |account: &ObjectRef| -> Vec<Grant> {
            grants.found.iter().filter(|grant| grant.account == *account).cloned().collect()
        };
        let mut unused: BTreeSet<&ObjectRef> = grants.found.iter().map(|grant| &grant.account).collect();
        let mut found = Vec::new();
        for workload in all_workloads(view).iter() {
            let account = account_of(workload);
            let own = grants_of(&account);
            unused.remove(&account);
            let mut signs = self.signs_of_rights(&own);
            self.add_signs_of(workload, !own.is_empty(), &mut signs);
            if signs.score >= ENOUGH {
                // Dumps seldom hold RBAC, whatever they claim.
                let condition = condition_of(view, workload, own.is_empty() && grants.complete && view.is_of_cluster());
                let runner = Some(workload.id.clone());
                found.push((signs, Controller { runner, account, grants: own, condition, evidence: Vec::new() }));
            }
        }
        for account in unused {
            let own = grants_of(account);
            let signs = self.signs_of_rights(&own);
            if signs.score >= ENOUGH {
                let (runner, condition) = without_workload(view, account);
                let account = account.clone();
                found.push((signs, Controller { runner, account, grants: own, condition, evidence: Vec::new() }));
            }
        }
        found
    }

    /// Whether a workload runs with a right to write the kind that was not made for it.
    fn has_generalist(&self) -> bool {
        let view = self.inputs.view;
        let general: BTreeSet<&ObjectRef> =
            self.question.grants.found.iter().filter(|grant| !grant.specific).map(|grant| &grant.account).collect();
        let runs = |workload: &Workload| condition_of(view, workload, false) == Condition::Running;
        all_workloads(view).iter().any(|workload| general.contains(&account_of(workload)) && runs(workload))
    }

    fn signs_of_rights(&self, grants: &[Grant]) -> Evidence {
        let (mut signs, plural) = (Evidence::default(), self.question.resource.qualified_plural());
        if self.native {
            if let Some(grant) = grants.iter().filter(|grant| grant.specific).max_by_key(|grant| grant.reconciles) {
                let (weight, more) = if grant.reconciles { (2 * STRONG, " and their status") } else { (STRONG, "") };
                signs.add(weight, true, format!("{} lets {} update {plural}{more}", grant.binding, grant.account));
            }
        } else if let Some(own) = vendor(self.question.finalizer) {
            let mut named = grants.iter().flat_map(|grant| grant.groups.iter().map(move |group| (grant, group)));
            if let Some((grant, group)) = named.find(|(_, group)| vendor(group) == Some(own)) {
                let line = format!("{} gives {} rights on {plural} and in {group}", grant.binding, grant.account);
                signs.add(STRONG, false, line);
            }
        }
        signs
    }

    fn add_signs_of(&self, workload: &Workload, may_write: bool, signs: &mut Evidence) {
        let (view, id, question) = (self.inputs.view, &workload.id, self.question);
        let Some(object) = view.snapshot.get(id) else { return };
        if let Some(known) = question.known.filter(|known| known.runs_as(object)) {
            signs.add(NAMED_BY_PACK, true, format!("a pack knows {id} as {}", known.name));
        }
        if answers_to(workload, question.manager) {
            let line = format!("the finalizer was added by field manager {}, a name of {id}", question.manager);
            signs.add(ADDED_THE_FINALIZER, true, line);
        }
        if self.converters.iter().any(|converter| converter.id == *id) {
            signs.add(
                if may_write { STRONG } else { WEAK },
                false,
                format!("{id} serves the CRD's conversion webhook"),
            );
        }
        if !may_write {
            return;
        }
        let patterns = &self.inputs.packs.deletion.install_labels;
        let mut shared = self.definition.iter().flat_map(|definition| &definition.labels).filter(|(key, value)| {
            patterns.iter().any(|pattern| matches_pattern(pattern, key)) && object.label(key) == Some(value)
        });
        if let Some((key, value)) = shared.next() {
            signs.add(STRONG, false, format!("{id} and the CRD share the label {key}={value}"));
        }
        if let Some(lease) = lease_of(view, workload, question.finalizer).filter(|_| signs.score > 0) {
            signs.add(WEAK, false, format!("a pod of {id} holds {lease}"));
        }
    }

    fn nobody(&self) -> Attribution {
        let (question, mut evidence) = (self.question, Vec::new());
        if !question.manager.is_empty() {
            evidence.push(format!("it was added by field manager {}, which names no workload", question.manager));
        }
        evidence.push(match (question.grants.complete, self.native) {
            (false, _) => "roles and bindings could not all be read".into(),
            (true, true) => format!("no ServiceAccount has a role for {}", question.resource.qualified_plural()),
            (true, false) => "no workload's name, labels or rights point to it".into(),
        });
        Attribution::Unknown { name: question.known.map(|known| known.name.clone()), evidence }
    }
}

/// The part of a finalizer's or group's domain that its vendor owns: `example.com` of `db.example.com/drain`.
fn vendor(name: &str) -> Option<&str> {
    let domain = name.split('/').next()?;
    let shared_by_many = ["k8s.io", "kubernetes.io"].iter().any(|suffix| domain.ends_with(suffix));
    let start = domain.rmatch_indices('.').nth(if shared_by_many { 2 } else { 1 }).map_or(0, |(dot, _)| dot + 1);
    domain.get(start..).filter(|vendor| vendor.contains('.'))
}

/// A field manager is by default the program's name, which often is the workload's or its image's too.
fn answers_to(workload: &Workload, manager: &str) -> bool {
    let is_anyone = matches!(manager, "" | "manager" | "controller" | "operator" | "main" | "helm" | "app");
    let mut images =
        workload.pod.images.iter().flatten().filter_map(|image| image.rsplit('/').next()?.split([':', '@']).next());
    !is_anyone && !manager.starts_with("kubectl") && (workload.id.name == manager || images.any(|name| name == manager))
}

fn converters(view: &View, definition: &Object) -> Option<Vec<Arc<Workload>>> {
    let service = Crd::of(definition)?.converter.endpoint()?.service(view)?;
    let service = Service::of(view.snapshot.get(&service)?)?;
    Some(backends::backing_workloads(view, &service))
}

/// A Lease that is named after the finalizer's domain and held by one of the workload's pods.
fn lease_of(view: &View, workload: &Workload, finalizer: &str) -> Option<ObjectRef> {
    let (vendor, pods) = (vendor(finalizer)?, format!("{}-", workload.id.name));
    let named =
        view.snapshot.list(&kinds::LEASE, &workload.id.namespace).filter(|lease| lease.id.name.contains(vendor));
    let mut leases = named.filter_map(|lease| view.find(&lease.id, Depth::SelectedFields).found());
    let held = leases.find(|lease| Lease::of(lease).is_some_and(|lease| lease.holder.starts_with(&pods)));
    held.map(|lease| lease.id.clone())
}
