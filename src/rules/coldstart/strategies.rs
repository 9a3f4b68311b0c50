//! The ways to exempt one write from one webhook by labels, selectors and rules.

use kube::core::Expression as Requirement;
use serde_json::{Value, json};

use super::exemption::{self, Narrowing, stops_checking};
use super::match_condition;
use crate::admission::programs::is_reserved_label;
use crate::admission::{NAME_LABEL, Relabelling, Webhook, namespace_labels};
use crate::kinds::{Service, Workload, WorkloadList};
use crate::model::prose::{count, listing};
use crate::model::{Depth, Json, LabelSelector, ObjectRef, View, kinds};
use crate::plan::{Change, FieldPath};
use crate::rules::{Context, Fix, FixKind, Loss, Reach};
use crate::waits::startup::{Interception, Write};

/// Gives the exemptions of one kind, any of which lets the write pass.
pub type ExemptionStrategy = fn(&Context, &Interception) -> Vec<Fix>;

pub const STRATEGIES: [ExemptionStrategy; 6] = [
    match_condition::by_condition,
    by_namespace_selector,
    by_namespace_label,
    by_pod_label,
    by_object_selector,
    by_rule,
];

/// The changes to the webhook's own configuration that let the write pass, and nothing outside its namespace.
pub fn narrow_exemptions(context: &Context, interception: &Interception) -> Vec<(ObjectRef, Change)> {
    let mut exemptions = match_condition::by_condition(context, interception);
    exemptions.extend(by_namespace_selector(context, interception));
    let mut changes = Vec::new();
    for step in exemptions.iter().flat_map(|each| &each.proposal.plan.steps) {
        changes.extend(step.changes().iter().map(|change| (step.target.clone(), change.clone())));
    }
    changes
}

fn by_namespace_selector(context: &Context, Interception { webhook, write, .. }: &Interception) -> Vec<Fix> {
    let namespace = write.request(context.view).target.namespace;
    if namespace.is_empty() {
        return Vec::new();
    }
    let (path, value) = excluding(webhook, "namespaceSelector", NAME_LABEL, &namespace);
    let exempted = format!("everything in namespace {namespace}");
    let narrowing = Narrowing { kind: FixKind::ExemptNamespace, reach: Reach::Namespace, path, value, exempted };
    let Some(mut fix) = exemption::in_webhook(context.view, webhook, narrowing) else { return Vec::new() };
    fix.cost.loss.workloads = WorkloadList::of(context.view, &namespace).all.len();
    vec![fix.noting(open_to_editors(&namespace))]
}

fn by_namespace_label(context: &Context, Interception { webhook, write, .. }: &Interception) -> Vec<Fix> {
    let view = context.view;
    let labels = exempting_labels(&webhook.filter.namespaces);
    if labels.is_empty() {
        return Vec::new();
    }
    let name = write.request(view).target.namespace;
    let Some(namespace) = view.snapshot.get(&kinds::NAMESPACE.object("", &name)) else { return Vec::new() };
    let before = namespace_labels(view, &name).0;
    let mut fixes = Vec::new();
    for (key, value) in labels {
        // A label that is set already means something to someone.
        if before.contains_key(key) || is_reserved_label(view, context.packs, &webhook.filter.namespaces, key, value) {
            continue;
        }
        let mut after = before.clone();
        after.insert(key.into(), value.into());
        let moves = Relabelling::of(view, &before, &after);
        let mut side_effects: Vec<String> =
            moves.enters.iter().map(|entered| format!("namespace {name} enters {entered}")).collect();
        side_effects.extend(context.packs.startup.role_effects(key, value).into_iter().map(str::to_owned));

        let summary = format!("label namespace {name} with {key}={value}, which the webhook already exempts");
        let change = Change::set(namespace, FieldPath::label(key), value);
        let mut fix = exemption::edit(FixKind::LabelNamespace, summary, namespace, change)
            .noting(format!("everything in namespace {name} leaves {}", listing(&moves.leaves, 8)));
        fix.cost.side_effects = side_effects.len();
        fix.cost.loss = Loss {
            exemptions: moves.leaves.len(),
            workloads: moves.leaves.len() * WorkloadList::of(view, &name).all.len(),
            ..Loss::of(Reach::Namespace)
        };
        fix.proposal.note(side_effects);
        fixes.push(fix.noting(open_to_editors(&name)));
    }
    fixes
}

fn by_pod_label(context: &Context, Interception { webhook, write, .. }: &Interception) -> Vec<Fix> {
    let Some(workload) = labelled_workload(write) else { return Vec::new() };
    let id = &workload.id;
    let Some(object) = context.view.snapshot.get(id) else { return Vec::new() };
    // The ReplicaSet's owner would replace it.
    if id.is(&kinds::REPLICA_SET) && object.controller().is_some() {
        return Vec::new();
    }
    let mut fixes = Vec::new();
    for (key, value) in exempting_labels(&webhook.filter.objects) {
        if workload.pod_labels.contains_key(key) || is_selected_on(context.view, &id.namespace, key) {
            continue;
        }
        let summary = format!("label the pods of {id} with {key}={value}, which the webhook already exempts");
        let change = Change::set(object, FieldPath::of("spec.template.metadata.labels").key(key), value);
        let mut fix = exemption::edit(FixKind::LabelPods, summary, object, change)
            .noting(stops_checking(webhook, &format!("the pods of {id}")))
            .noting(format!("{id} replaces its pods"));
        fix.cost.side_effects = 1;
        fix.cost.loss = Loss::of(Reach::Workload);
        fixes.push(fix);
    }
    fixes
}

fn by_object_selector(context: &Context, Interception { webhook, write, .. }: &Interception) -> Vec<Fix> {
    let Some(workload) = labelled_workload(write) else { return Vec::new() };
    let mut fixes = Vec::new();
    for (key, label) in match_condition::identifying_labels(workload) {
        let exempted = format!("objects labelled {key}={label}, in any namespace,");
        let alike = WorkloadList::of(context.view, "").count_labelled(key, label);
        let effect = format!(
            "{} which now means the pods of {}, and anyone can set that label",
            stops_checking(webhook, &exempted),
            count(alike, "workload")
        );
        let (path, value) = excluding(webhook, "objectSelector", key, label);
        let narrowing = Narrowing { kind: FixKind::ExemptLabel, reach: Reach::LabelEverywhere, path, value, exempted };
        if let Some(mut fix) = exemption::in_webhook(context.view, webhook, narrowing) {
            fix.proposal.side_effects = vec![effect];
            fix.cost.loss.workloads = alike;
            fixes.push(fix);
        }
    }
    fixes
}

/// Drops a resource from the rules, where they name it outright beside others.
fn by_rule(context: &Context, Interception { webhook, write, .. }: &Interception) -> Vec<Fix> {
    let view = context.view;
    let request = write.request(view);
    let resource = request.resource(view);
    let name = match request.subresource {
        "" => resource.plural.to_string(),
        subresource => format!("{}/{subresource}", resource.plural),
    };
    // Without pods the webhook would be as good as removed.
    if name == "pods" {
        return Vec::new();
    }
    let path = webhook.path().key("rules");
    let written = view.snapshot.get(&webhook.configuration).and_then(|object| path.get(object.json())?.as_array());
    let mut rules: Vec<Value> = Vec::new();
    for (rule, parsed) in written.into_iter().flatten().zip(&webhook.filter.rules) {
        let mut rule = rule.clone();
        if parsed.covers(&request, &resource, webhook.filter.equivalent) {
            let others: Vec<&str> = rule.texts("resources").filter(|each| *each != name).collect();
            if others.len() == parsed.resources.len() || others.iter().any(|each| each.contains('*')) {
                return Vec::new();
            }
            rule["resources"] = json!(others);
        }
        if !rule.list("resources").is_empty() {
            rules.push(rule);
        }
    }
    if rules.is_empty() {
        return Vec::new();
    }
    let narrowing = Narrowing {
        kind: FixKind::ExemptResource,
        reach: Reach::ResourceEverywhere,
        path,
        value: rules.into(),
        exempted: format!("all {name}"),
    };
    let Some(fix) = exemption::in_webhook(view, webhook, narrowing) else { return Vec::new() };
    vec![fix.noting(format!("anyone who may write {name} can use this exemption"))]
}

/// Where to add a requirement to one of the webhook's selectors, and the requirement that leaves this label out.
fn excluding(webhook: &Webhook, selector: &str, key: &str, value: &str) -> (FieldPath, Value) {
    let requirement = json!({"key": key, "operator": "NotIn", "values": [value]});
    (webhook.path().key(selector).key("matchExpressions").member(requirement.clone()), requirement)
}

/// The labels that a selector lets out.
fn exempting_labels(selector: &LabelSelector) -> Vec<(&str, &str)> {
    let mut labels = Vec::new();
    for (key, requirement) in selector.requirements() {
        match requirement {
            _ if key == NAME_LABEL => {}
            Requirement::NotIn(_, values) => labels.extend(values.iter().map(|value| (key, value.as_str()))),
            Requirement::DoesNotExist(_) => labels.push((key, "true")),
            _ => {}
        }
    }
    labels
}

/// The workload, when the intercepted object is its pod and so carries the labels of its template.
fn labelled_workload(write: &Write) -> Option<&Workload> {
    match write {
        Write::PodCreation(workload) | Write::PodStatus(workload) | Write::PodDeletion(workload)
            if workload.template_in == workload.id =>
        {
            Some(workload)
        }
        _ => None,
    }
}

/// Whether a Service or workload in the namespace picks its pods by this label key.
fn is_selected_on(view: &View, namespace: &str, key: &str) -> bool {
    let mut services =
        view.list(&kinds::SERVICE, namespace, Depth::SelectedFields).filter_map(|each| Service::of(each));
    services.any(|service| service.selector.contains_key(key))
        || WorkloadList::of(view, namespace).all.iter().any(|each| each.selects_on.iter().any(|used| used == key))
}

fn open_to_editors(namespace: &str) -> String {
    format!("anyone who may write in namespace {namespace} can use this exemption")
}
