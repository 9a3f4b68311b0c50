//! `apiservice-unavailable`.

use super::repoint::{self, Reference};
use super::shared::{held_deletions, is_held_by_cycle, outage_advice, saved_first};
use crate::backends::{Breakage, Health, broken_api_service};
use crate::model::{Depth, Object, kinds};
use crate::plan::{Action, FieldPath, Plan, Safety, Step};
use crate::rules::{Context, Finding, Fix, FixKind, Loss, Reach, Rule, Severity};

pub const RULE: Rule = Rule {
    name: "apiservice-unavailable",
    manual: include_str!("../../../docs/rules/apiservice-unavailable.md"),
    check,
};

fn check(context: &Context) -> Vec<Finding> {
    let apis = context.view.list(&kinds::API_SERVICE, "", Depth::SelectedFields);
    let broken = apis.filter_map(|api| Some((api, broken_api_service(context.view, api)?)));
    let own = broken.filter(|(_, breakage)| !is_held_by_cycle(context, &breakage.endpoint));
    own.map(|(api, breakage)| report(context, api, &breakage)).collect()
}

fn report(context: &Context, api: &Object, Breakage { endpoint, health, cause }: &Breakage) -> Finding {
    let view = context.view;
    let message = format!("API {} is down, so no namespace can finish deleting: {cause}", api.id.name);
    let mut finding = Finding::new(&RULE, &api.id, Severity::Error, message);
    finding.objects = [api.id.clone()].into_iter().chain(endpoint.service(view)).collect();
    finding.affected = held_deletions(context, &api.id);
    finding.advice = outage_advice(view, endpoint, *health);
    if *health == Health::Gone {
        repoint::offer(
            context,
            &mut finding,
            endpoint,
            &[Reference { object: api, client_config: FieldPath::of("spec") }],
        );
    }
    finding.fixes.extend(super::scale_up::fix(context, endpoint, std::slice::from_ref(&api.id)));
    finding.fixes.push(removal(api, &finding));
    finding
}

fn removal(api: &Object, finding: &Finding) -> Fix {
    // The namespaces that wait for it go at once, without the deletion of what it stores for them.
    let safety = if finding.affected.is_empty() { Safety::Reversible } else { Safety::Irreversible };
    let summary = format!("remove {}{}", api.id, saved_first([api]));
    let mut fix = Fix::new(FixKind::RemoveApiService, safety, summary, Plan::of([Step::on(api, Action::Delete)]))
        .noting("the API is no longer served")
        .noting("namespaces then finish deleting without it, and whatever it stores for them stays behind");
    fix.cost.loss = Loss::of(Reach::Everything);
    fix
}
