//! `apiservice-unavailable`.

use std::collections::{BTreeMap, BTreeSet};

use super::repoint::{self, Reference};
use super::shared::{dead_service, held_deletions, is_held_by_cycle, outage_advice, saved_first};
use crate::backends::{Breakage, Endpoint, Health, broken_api_service};
use crate::model::prose::{count, listing};
use crate::model::{Depth, Object, ObjectRef, kinds};
use crate::plan::{Action, FieldPath, Plan, Safety, Step};
use crate::rules::{Context, Finding, Fix, FixKind, Loss, Reach, Rule, Severity, accepted_rules};

pub const RULE: Rule = Rule {
    name: "apiservice-unavailable",
    manual: include_str!("../../../docs/rules/apiservice-unavailable.md"),
    check,
};

/// The APIServices that are down with one backend.
struct Down<'a> {
    breakage: Breakage,
    apis: Vec<&'a Object>,
}

fn check(context: &Context) -> Vec<Finding> {
    let view = context.view;
    let mut by_backend: BTreeMap<(Endpoint, Option<&str>), Down> = BTreeMap::new();
    for api in view.list(&kinds::API_SERVICE, "", Depth::SelectedFields) {
        if let Some(breakage) = broken_api_service(view, api)
            && !is_held_by_cycle(context, &breakage.endpoint)
        {
            let key = (breakage.endpoint.clone(), accepted_rules(view.snapshot, &api.id));
            by_backend.entry(key).or_insert(Down { breakage, apis: Vec::new() }).apis.push(api);
        }
    }
    by_backend.values().filter_map(|down| report(context, down)).collect()
}

fn report(context: &Context, Down { breakage, apis }: &Down) -> Option<Finding> {
    let view = context.view;
    let Breakage { endpoint, health, cause } = breakage;
    let first = apis.first()?;
    let subject = match apis.len() {
        1 => format!("API {} is", first.id.name),
        _ => format!("APIs {} are", listing(apis.iter().map(|api| &api.id.name), 3)),
    };
    let message = format!("{subject} down, so no namespace can finish deleting: {cause}");
    let mut finding = Finding::new(&RULE, &first.id, Severity::Error, message);
    finding.objects = apis.iter().map(|api| api.id.clone()).chain(endpoint.service(view)).collect();
    let mut seen: BTreeSet<ObjectRef> = BTreeSet::new();
    finding.affected = apis.iter().flat_map(|api| held_deletions(context, &api.id)).collect();
    finding.affected.retain(|id| seen.insert(id.clone()));
    finding.advice = outage_advice(view, endpoint, *health);
    finding.dead_service = dead_service(view, endpoint, *health);
    if *health == Health::Gone {
        let references: Vec<Reference> =
            apis.iter().map(|object| Reference { object, client_config: FieldPath::of("spec") }).collect();
        repoint::offer(context, &mut finding, endpoint, &references);
    }
    let callers: Vec<ObjectRef> = apis.iter().map(|api| api.id.clone()).collect();
    finding.fixes.extend(super::scale_up::fix(context, endpoint, &callers));
    finding.fixes.push(removal(apis, &finding));
    Some(finding)
}

fn removal(apis: &[&Object], finding: &Finding) -> Fix {
    // The namespaces that wait for it go at once, without the deletion of what it stores for them.
    let safety = if finding.affected.is_empty() { Safety::Reversible } else { Safety::Irreversible };
    let (what, unserved) = match apis {
        [only] => (only.id.to_string(), "the API is no longer served"),
        _ => (count(apis.len(), "APIService"), "the APIs are no longer served"),
    };
    let summary = format!("remove {what}{}", saved_first(apis.iter().copied()));
    let plan = Plan::of(apis.iter().map(|api| Step::on(api, Action::Delete)));
    let mut fix = Fix::new(FixKind::RemoveApiService, safety, summary, plan)
        .noting(unserved)
        .noting("namespaces then finish deleting without it, and whatever it stores for them stays behind");
    fix.cost.loss = Loss::of(Reach::Everything);
    fix
}
