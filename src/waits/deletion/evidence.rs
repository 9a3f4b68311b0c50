//! Weighs the signs that a workload, or an account whose workload is gone, is a finalizer's controller.
//!
//! Rights on a kind point at the controller of that kind, and so at a finalizer only if it has the kind's domain.
//! Many may write a ConfigMap, and whoever put a finalizer on one must be told by other signs.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use super::attribution::{Attribution, Condition, Controller, account_of, condition_of, without_workload};
use super::drivers::program_of;
use super::rights::{self, Grant, Grants};
use super::suspects::Suspects;
use crate::backends::{self, Service, Workload};
use crate::kinds::{Crd, Kind, Lease};
use crate::model::{Depth, GroupKind, Object, ObjectRef, Resource, Text, View, kinds};
use crate::packs::{deletion, matches_pattern};
use crate::waits::Inputs;

/// What each sign weighs. A candidate needs [`ENOUGH`] in all.
const NAMED_BY_PACK: u32 = 100;
const NAMED_AFTER_ADD_ON: u32 = 5;
const ADDED_THE_FINALIZER: u32 = 3;
const STRONG: u32 = 2;
const WEAK: u32 = 1;
const ENOUGH: u32 = 2;

/// The beginnings of words in a finalizer's domain that name no product.
const COMMON_WORDS: [&str; 12] = [
    "clean",
    "cluster",
    "controller",
    "delet",
    "finaliz",
    "k8s",
    "kubernetes",
    "manage",
    "operator",
    "protect",
    "resource",
    "x-k8s",
];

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
    /// One of them is about this very finalizer, and not only about the kind.
    identifies: bool,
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
    /// The word by which the finalizer's domain differs from the kind's group, if that may be an add-on's name.
    add_on: Option<&'a str>,
}

pub fn weigh(inputs: &Inputs, question: &Question) -> Attribution {
    let view = inputs.view;
    let definition = view.snapshot.get(&kinds::CRD.object("", question.resource.qualified_plural()));
    let native = is_native(view, question);
    let definition = definition.filter(|_| native);
    let converters = definition.and_then(|definition| converters(view, definition)).unwrap_or_default();
    let add_on = if native && question.known.is_none() { add_on(question) } else { None };
    let scales = ControllerScorer { inputs, question, definition, native, converters, add_on };

    let mut candidates = scales.candidates();
    let best = candidates.iter().map(|(signs, _)| signs.score).max().unwrap_or_default();
    if best < ENOUGH {
        return scales.nobody(None);
    }
    let leaders: Vec<&(Evidence, Controller)> = candidates.iter().filter(|(signs, _)| signs.score == best).collect();
    let is_identified = leaders.iter().any(|(signs, _)| signs.identifies);
    if !is_identified && let Some(objection) = scales.objection(&leaders) {
        return scales.nobody(Some(objection));
    }
    let has_rival = candidates
        .iter()
        .any(|(signs, controller)| (ENOUGH..best).contains(&signs.score) && controller.condition == Condition::Running);
    // An editor's role looks just like a plain controller's, and the real one may run under a wildcard.
    let is_outshone = best == ENOUGH && scales.has_generalist();
    candidates.retain(|(signs, _)| signs.score == best);
    let seen_all = question.grants.complete && Workload::KINDS.iter().all(|kind| view.snapshot.covers(kind, ""));
    let all_run = candidates.iter().all(|(_, controller)| controller.condition == Condition::Running);
    let mut telling = candidates.iter().all(|(signs, _)| signs.telling);
    if !is_identified && let Some(word) = add_on {
        telling = false;
        for (signs, _) in &mut candidates {
            signs.lines.push(format!("the finalizer may instead be that of an add-on, \"{word}\", which is not found"));
        }
    }
    let certain = best >= NAMED_BY_PACK || (telling && !is_outshone && (all_run || (seen_all && !has_rival)));
    let mut controllers: Vec<Controller> =
        candidates.into_iter().map(|(signs, controller)| Controller { evidence: signs.lines, ..controller }).collect();
    controllers.sort_by_key(|controller| controller.condition);
    Attribution::Found { controllers, certain }
}

/// A running workload that has a role for the kind in other namespaces, and none here. A namespace's RoleBindings go
/// with the rest of its content, so an operator that is bound in each namespace can lose its rights too early.
pub fn bound_elsewhere(inputs: &Inputs, question: &Question) -> Option<Rc<Attribution>> {
    /// The answer does not depend on the namespace that is asked about.
    #[derive(Default)]
    struct ByKind(RefCell<BTreeMap<GroupKind, Option<Rc<Attribution>>>>);

    let view = inputs.view;
    let has_rights_here = question.grants.found.iter().any(|grant| grant.specific);
    if !is_native(view, question) || !question.grants.complete || has_rights_here {
        return None;
    }
    let answers = view.shared(ByKind::default);
    let mut answers = answers.0.borrow_mut();
    let answer = answers.entry(question.resource.kind.clone());
    answer.or_insert_with(|| bound_across_namespaces(view, question.resource).map(Rc::new)).clone()
}

fn by_account(grants: &[Grant]) -> BTreeMap<&ObjectRef, Vec<&Grant>> {
    let mut by_account: BTreeMap<&ObjectRef, Vec<&Grant>> = BTreeMap::new();
    for grant in grants {
        by_account.entry(&grant.account).or_default().push(grant);
    }
    by_account
}

fn bound_across_namespaces(view: &View, resource: &Resource) -> Option<Attribution> {
    let mut grants: Vec<Grant> = rights::grants_across_namespaces(view, resource);
    grants.retain(|grant| grant.specific);
    let by_account = by_account(&grants);
    let mut controllers: Vec<Controller> = Vec::new();
    for workload in Suspects::of(view).running_as(by_account.keys().copied()) {
        let account = account_of(workload);
        let Some(grant) = by_account.get(&account).and_then(|grants| grants.first()) else { continue };
        let plural = resource.qualified_plural();
        let evidence = vec![format!("{} lets {account} update {plural} in that namespace only", grant.binding)];
        let condition = condition_of(view, workload, true).max(Condition::LacksRights);
        let runner = Some(workload.id.clone());
        controllers.push(Controller { runner, account, grants: Vec::new(), condition, evidence });
    }
    controllers.sort_by_key(|controller| controller.condition);
    (!controllers.is_empty()).then_some(Attribution::Found { controllers, certain: false })
}

/// Whether the finalizer belongs to the API of an extension's kind.
fn is_native(view: &View, question: &Question) -> bool {
    let group = &question.resource.kind.group;
    let has_definition = view.snapshot.get(&kinds::CRD.object("", question.resource.qualified_plural())).is_some();
    let is_extension = has_definition || (group.contains('.') && !group.ends_with(".k8s.io"));
    is_extension && vendor(question.finalizer).is_none_or(|own| Some(own) == vendor(group))
}

impl ControllerScorer<'_> {
    /// Why the likeliest controllers of the kind are not those of this finalizer.
    fn objection(&self, leaders: &[&(Evidence, Controller)]) -> Option<String> {
        let question = self.question;
        if let Some(word) = self.add_on.filter(|word| has_word(question.manager, word)) {
            return Some(format!("its domain names an add-on, \"{word}\", of which nothing is found"));
        }
        // An install in which a pack finds the controller's siblings by their names would show it under its name too.
        let expected = question.known.filter(|known| !known.workloads.is_empty() || !known.labels.is_empty())?;
        for (_, leader) in leaders {
            let Some(workload) = self.inputs.view.snapshot.get(leader.id()) else { continue };
            let mut known = self.inputs.packs.deletion.finalizers.iter().filter_map(|entry| entry.controller.as_ref());
            if leader.runner.is_some()
                && let Some(other) = known.find(|other| other.name != expected.name && other.runs_as(workload))
            {
                return Some(format!("{} has rights on the kind too, but it is {}", workload.id, other.name));
            }
        }
        None
    }

    /// Credits a workload or account with rights on the kind for having the name of the finalizer's add-on.
    fn add_sign_of_add_on(&self, id: &ObjectRef, signs: &mut Evidence) {
        if let Some(word) = self.add_on.filter(|word| has_word(&id.name, word)) {
            signs.add(NAMED_AFTER_ADD_ON, false, format!("{id} has \"{word}\" in its name, as the finalizer has"));
            signs.identifies = true;
        }
    }

    fn candidates(&self) -> Vec<(Evidence, Controller)> {
        let (view, grants) = (self.inputs.view, self.question.grants);
        let by_account = by_account(&grants.found);
        let grants_of = |account: &ObjectRef| -> Vec<Grant> {
            by_account.get(account).into_iter().flatten().map(|grant| Grant::clone(grant)).collect()
        };
        let mut unused: BTreeSet<&ObjectRef> = by_account.keys().copied().collect();
        let mut found = Vec::new();
        let suspects = Suspects::of(view);
        let Question { manager, known, .. } = *self.question;
        for workload in suspects.with_any_sign(view, by_account.keys().copied(), manager, known) {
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
            let mut signs = self.signs_of_rights(&own);
            if signs.score > 0 {
                self.add_sign_of_add_on(account, &mut signs);
            }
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
        Suspects::of(view).running_as(general).iter().any(|workload| runs(workload))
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
            signs.identifies = true;
        }
        if answers_to(workload, question.manager) {
            let line = format!("the finalizer was added by field manager {}, a name of {id}", question.manager);
            signs.add(ADDED_THE_FINALIZER, true, line);
            signs.identifies = true;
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
        self.add_sign_of_add_on(id, signs);
        let patterns = &self.inputs.packs.deletion.install_labels;
        let mut shared =
            self.definition.iter().flat_map(|definition| definition.labels.iter()).filter(|(key, value)| {
                patterns.iter().any(|pattern| matches_pattern(pattern, key)) && object.label(key) == Some(value)
            });
        if let Some((key, value)) = shared.next() {
            signs.add(STRONG, false, format!("{id} and the CRD share the label {key}={value}"));
        }
        // A controller that runs as cluster-admin has no role that would give it away.
        if signs.score == 0
            && let Some(word) = product_words(question).find(|word| has_word(&id.name, word))
        {
            let line = format!("{id} may update the kind, and has \"{word}\" in its name, as the finalizer has");
            signs.add(STRONG, false, line);
        }
        if let Some(lease) = lease_of(view, workload, question.finalizer).filter(|_| signs.score > 0) {
            signs.add(WEAK, false, format!("a pod of {id} holds {lease}"));
        }
    }

    fn nobody(&self, objection: Option<String>) -> Attribution {
        let (question, mut evidence) = (self.question, Vec::new());
        if !question.manager.is_empty() {
            evidence.push(format!("it was added by field manager {}, which names no workload", question.manager));
        }
        let plural = question.resource.qualified_plural();
        evidence.push(match objection {
            Some(objection) => objection,
            None if !question.grants.complete => "roles and bindings could not all be read".into(),
            None if self.native => format!("no ServiceAccount has a role for {plural}"),
            None => "no workload's name, labels or rights point to it".into(),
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

/// The words of the finalizer's domain that may name a product: `db` and `example` of `finalizer.db.example.com/drop`.
fn product_words<'a>(question: &Question<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    let domain: &str = question.finalizer.split('/').next().unwrap_or_default();
    let without_suffix: &str = domain.rsplit_once('.').map_or("", |(rest, _)| rest);
    let kind: String = question.resource.kind.kind.to_lowercase();
    let plural: Text = question.resource.plural.clone();
    without_suffix.split('.').filter(move |word| {
        let names_kind = word.to_lowercase().contains(&kind) || plural == *word;
        let is_common = word.contains("finaliz") || COMMON_WORDS.iter().any(|common| word.starts_with(common));
        !word.is_empty() && !names_kind && !is_common
    })
}

/// `audit` of a finalizer `audit.ci.example.com/run` on a kind of the group `ci.example.com`.
fn add_on<'a>(question: &Question<'a>) -> Option<&'a str> {
    let domain: &str = question.finalizer.split('/').next()?;
    let subdomain: &str = domain.strip_suffix(question.resource.kind.group.as_str())?.strip_suffix('.')?;
    product_words(question).find(|word| subdomain.split('.').any(|part| part == *word))
}

/// Whether a name with dashes has this word in it.
fn has_word(name: &str, word: &str) -> bool {
    format!("-{name}-").contains(&format!("-{word}-"))
}

/// A field manager is by default the program's name, which often is the workload's or its image's too.
fn answers_to(workload: &Workload, manager: &str) -> bool {
    let is_anyone = matches!(manager, "" | "manager" | "controller" | "operator" | "main" | "helm" | "app");
    let mut images = workload.pod.images.iter().flatten().map(|image| program_of(image));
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
