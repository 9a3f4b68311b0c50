//! `conversion-unavailable`.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::repoint::{self, Reference};
use super::shared::{dead_service, held_deletions, is_held_by_cycle, outage_advice};
use crate::backends::{Breakage, Endpoint, Health, broken_conversion};
use crate::kinds::{Crd, Kind};
use crate::model::prose::{listing, shell};
use crate::model::{Assumption, Depth, Object, ObjectRef, Resource, View, kinds};
use crate::plan::{Action, FieldPath, Plan, Safety, State, Step, Until};
use crate::rules::{Context, Finding, Fix, FixKind, Rule, Severity};

pub const RULE: Rule = Rule {
    name: "conversion-unavailable",
    manual: include_str!("../../../docs/rules/conversion-unavailable.md"),
    check,
};

fn check(context: &Context) -> Vec<Finding> {
    let mut by_backend: BTreeMap<Endpoint, (Breakage, Vec<&Object>)> = BTreeMap::new();
    for definition in context.view.list(&kinds::CRD, "", Depth::SelectedFields) {
        if let Some(breakage) = broken_conversion(context.view, definition) {
            by_backend.entry(breakage.endpoint.clone()).or_insert((breakage, Vec::new())).1.push(definition);
        }
    }
    let own = by_backend.values().filter(|(breakage, _)| !is_held_by_cycle(context, &breakage.endpoint));
    own.map(|(breakage, definitions)| report(context, breakage, definitions)).collect()
}

fn report(context: &Context, Breakage { endpoint, health, cause }: &Breakage, definitions: &[&Object]) -> Finding {
    let view = context.view;
    let in_use: Vec<&Object> = definitions.iter().copied().filter(|each| may_have_instances(view, each)).collect();
    let names = listing(definitions.iter().map(|each| &each.id.name), 2);
    let message = format!("{names} cannot be converted between versions: {cause}");
    let mut finding =
        Finding::new(&RULE, format!("{endpoint} {}", endpoint.port()), Severity::error_if(!in_use.is_empty()), message);
    finding.objects = definitions.iter().map(|each| each.id.clone()).chain(endpoint.service(view)).collect();
    finding.affected = definitions.iter().flat_map(|each| held_deletions(context, &each.id)).collect();
    finding.affected.sort();
    finding.affected.dedup();
    if in_use.is_empty() {
        let text = "someone will create one. None exists now, so nothing is stuck yet";
        finding.assume(&Assumption::of("instance-created", text));
    } else {
        let line =
            "Requests at any version but the stored one fail, and so can garbage collection and namespace deletion";
        finding.details.push(line.into());
    }
    finding.advice = outage_advice(view, endpoint, *health);
    finding.dead_service = dead_service(view, endpoint, *health);
    finding.advice.extend(in_use.iter().take(3).filter_map(|each| backup_command(each)));
    if *health == Health::Gone {
        let path = FieldPath::of("spec.conversion.webhook.clientConfig");
        let references: Vec<Reference> =
            definitions.iter().map(|object| Reference { object, client_config: path.clone() }).collect();
        repoint::offer(context, &mut finding, endpoint, &references);
    }
    let callers: Vec<ObjectRef> = definitions.iter().map(|definition| definition.id.clone()).collect();
    finding.fixes.extend(super::scale_up::fix(context, endpoint, &callers));
    finding.fixes.extend(delete_held_instances(view, &in_use));
    finding
}

/// Does what the namespace controller cannot, since it works at the preferred version. That is the last chance to
/// save these objects, so it counts as erasing them.
fn delete_held_instances(view: &View, definitions: &[&Object]) -> Option<Fix> {
    let resources = definitions.iter().filter_map(|definition| Resource::defined_by(definition));
    let instances: Vec<&Arc<Object>> = resources.flat_map(|each| view.snapshot.list(&each.kind, "")).collect();
    let is_held = |object: &&Arc<Object>| {
        let namespace = view.snapshot.get(&kinds::NAMESPACE.object("", &object.id.namespace));
        object.deleted.is_none() && namespace.is_some_and(|namespace| namespace.deleted.is_some())
    };
    let held: Vec<&Arc<Object>> = instances.iter().copied().filter(is_held).collect();
    if held.is_empty() {
        return None;
    }
    let mut plan = Plan::of(held.iter().map(|object| Step::on(object, Action::Delete)));
    let unguarded = held.iter().filter(|object| object.finalizers.is_empty());
    plan.expects.extend(unguarded.map(|object| Until { object: object.id.clone(), state: State::Gone }));
    let leaves_none = plan.expects.len() == instances.len();
    let what = listing(held.iter().map(|object| &object.id), 2);
    let summary = format!("delete {what} at the stored version, so that namespace deletion can go on");
    let fix = Fix::new(FixKind::DeleteInstances, Safety::Irreversible, summary, plan)
        .noting("their data is erased, and nothing can be put back into a deleted namespace")
        .noting("finalizers stay in place, and the converter stays broken");
    Some(if leaves_none { fix } else { fix.first_aid() })
}

fn may_have_instances(view: &View, definition: &Object) -> bool {
    Resource::defined_by(definition).is_none_or(|resource| {
        view.list(&resource.kind, "", Depth::Metadata).next().is_some() || !view.snapshot.covers(&resource.kind, "")
    })
}

fn backup_command(definition: &Object) -> Option<String> {
    let resource = Resource::defined_by(definition)?;
    let stored = Crd::of(definition)?.storage_version()?.clone();
    let name = format!("{}.{stored}.{}", resource.plural, resource.kind.group);
    Some(format!(
        "The stored version can still be read, saved and deleted:  {}",
        shell(["kubectl", "get", &name, "-A", "-o", "yaml"])
    ))
}
