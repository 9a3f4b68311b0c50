//! `cold-start-cycle`.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use super::cuts;
use crate::admission::programs::program_assumed_for;
use crate::backends::{Service, backing_workloads, conversion_endpoint};
use crate::graph::{Cycle, EdgeId, Goal};
use crate::kinds::ApiService;
use crate::model::prose::{count, listing};
use crate::model::{FastSet, ObjectRef, View, kinds};
use crate::packs::webhooks::Field;
use crate::rules::{Context, Finding, Rule, Severity};
use crate::waits::Waits;
use crate::waits::startup::is_later_addition;

pub const RULE: Rule =
    Rule { name: "cold-start-cycle", manual: include_str!("../../../docs/rules/cold-start-cycle.md"), check };

fn check(context: &Context) -> Vec<Finding> {
    let start = context.cold_start();
    let mut findings = Vec::new();
    for cycle in &start.solution.cycles {
        let mut finding = describe(context, &start, cycle);
        if context.wants_fixes {
            add_fixes(context, &start, cycle, &mut finding);
        }
        findings.push(finding);
    }
    findings
}

fn describe(context: &Context, start: &Waits, cycle: &Cycle) -> Finding {
    let graph = &start.graph;
    let closed = start.is_closed(context.view, cycle);
    let members = start.workloads_among(&cycle.members);
    let victims = start.workloads_among(&cycle.victims);
    let can = if cycle.certain { "cannot" } else { "may not" };
    let mut message = match (members.len(), closed) {
        (0, _) => {
            let services =
                graph.objects(cycle.members.iter().copied().filter(|id| graph.node(*id).goal == Goal::SERVING));
            let when = if closed { "" } else { " again once it has lost them" };
            format!("{} {can} get endpoints{when}", listing(services, 2))
        }
        (1, false) => format!("1 workload {can} restart once it is down"),
        (number, false) => format!("{number} workloads {can} restart once all are down"),
        (1, true) => format!("1 workload is down and {can} restart"),
        (number, true) => format!("{number} workloads are down and {can} restart"),
    };
    if !victims.is_empty() {
        let who = if members.is_empty() { count(victims.len(), "workload") } else { format!("{} more", victims.len()) };
        let verb = if victims.len() == 1 { "waits" } else { "wait" };
        let whom = if members.len() > 1 { "them" } else { "it" };
        message += &format!("; {who} {verb} on {whom}");
    }
    let mut finding = Finding::new(&RULE, identity(start, cycle), Severity::error_if(cycle.certain), message);
    finding.chain = start.chain(cycle);
    let mut others = graph.objects(cycle.members.iter().copied());
    others.retain(|id| members.binary_search(id).is_err());
    finding.objects = [members, others].concat();
    finding.affected = victims;
    finding.closed_now = Some(closed);
    finding.is_latent = !closed;
    let seen: BTreeSet<&String> = finding.chain.iter().flat_map(|link| &link.reason.evidence).collect();
    let assumed: BTreeSet<String> =
        finding.chain.iter().flat_map(|link| &link.reason.assumptions).map(ToString::to_string).collect();
    finding.details = seen.into_iter().map(|note| format!("Seen: {note}")).chain(assumed).collect();
    finding
}

/// What the finding's id is made from: the members, less those that only an edge of a later release brings in.
fn identity(start: &Waits, cycle: &Cycle) -> String {
    let graph = &start.graph;
    let is_original = |edge: EdgeId| {
        !start.later_edges.contains(&edge) && !graph.edge(edge).reason.assumptions.iter().any(is_later_addition)
    };
    let mut cores = Vec::new();
    if !cycle.edges.iter().all(|edge| is_original(*edge)) {
        cores = graph.deadlocks(&cycle.members, &is_original);
    }
    let members = cores.iter().min_by_key(|core| core.iter().map(|id| graph.node(*id)).min()).unwrap_or(&cycle.members);
    let nodes: BTreeSet<String> = members.iter().map(|id| graph.node(*id).to_string()).collect();
    Vec::from_iter(nodes).join("\n")
}

fn add_fixes(context: &Context, start: &Waits, cycle: &Cycle, finding: &mut Finding) {
    finding.fixes = cuts::fixes(context, start, cycle);
    finding.advice.extend(settings_of_assumed_webhooks(context, start, cycle));
    if let Some(link) = finding.chain.iter().find(|link| link.to.goal == Goal::UNTAINTED) {
        let (workload, taint) = (&link.from.object, &link.to.part);
        finding
            .advice
            .push(format!("Let {workload} tolerate {taint}, or let what removes that taint start without it."));
    } else if finding.fixes.is_empty() && finding.advice.is_empty() {
        let advice = "No exemption from a webhook ends this. Serve the images on this cycle from outside the cluster, or \
                      put them on every node and set imagePullPolicy: Never.";
        finding.advice.push(advice.into());
    }
    if finding.closed_now == Some(true) {
        finding.fixes.extend(cuts::first_aid(context, start, cycle));
        let mut invalidates_status = start.stateful(cycle);
        invalidates_status.extend(apis_served_by(context.view, &invalidates_status));
        for fix in &mut finding.fixes {
            fix.proposal.plan.invalidates_status.clone_from(&invalidates_status);
        }
    }
}

/// A webhook that is yet to be registered cannot be edited. Its program's settings decide what it will intercept.
fn settings_of_assumed_webhooks(context: &Context, start: &Waits, cycle: &Cycle) -> BTreeSet<String> {
    let mut advice = BTreeSet::new();
    for interception in cycle.edges.iter().filter_map(|edge| start.interceptions.get(edge)) {
        let webhook = &interception.webhook;
        if let Some(program) = program_assumed_for(context.packs, webhook)
            && webhook.written_in(context.view).is_none()
        {
            let name = &program.by.name;
            advice.insert(match program.setting(Field::NamespaceSelector) {
                Some(setting) => format!("To exempt a namespace from the webhooks that {name} registers, {setting}."),
                None => {
                    format!("No setting is known that exempts a namespace from the webhooks that {name} registers.")
                }
            });
        }
    }
    advice
}

/// The APIServices and CRDs that these Services and workloads serve, each with its Service. The failures that were
/// seen for them come from the cycle, so a trial must not take them for something that a fix causes.
pub fn apis_served_by(view: &View, held: &[ObjectRef]) -> Vec<ObjectRef> {
    let apis = view.snapshot.list(&kinds::API_SERVICE, "").map(|api| (api, ApiService::endpoint_of(api)));
    let definitions = view.snapshot.list(&kinds::CRD, "").map(|each| (each, conversion_endpoint(each)));
    let held: LazyCell<FastSet<&ObjectRef>, _> = LazyCell::new(|| held.iter().collect());
    let mut served = Vec::new();
    for (object, endpoint) in apis.chain(definitions) {
        let Some(id) = endpoint.and_then(|endpoint| endpoint.service(view)) else { continue };
        let Some(service) = view.snapshot.get(&id).and_then(|object| Service::of(object)) else { continue };
        if held.contains(&id) || backing_workloads(view, &service).iter().any(|each| held.contains(&each.id)) {
            served.extend([object.id.clone(), id]);
        }
    }
    served
}
