//! The ways to exempt one write from one webhook by labels, selectors and rules.

use kube::core::Expression as Requirement;
use serde_json::{Value, json};

use super::exemption::{Exemption, Reach, verb};
use super::match_condition;
use crate::admission::{NAME_LABEL, Relabelling, Webhook, namespace_labels};
use crate::backends::{Service, Workload, workloads};
use crate::model::prose::{count, listing};
use crate::model::{Depth, Json, LabelSelector, ObjectRef, kinds};
use crate::plan::{Change, FieldPath};
use crate::rules::{Context, Cost, FixKind};
use crate::waits::startup::{Interception, Write};

pub type ExemptionStrategy = fn(&Context, &Interception) -> Vec<Exemption>;

pub const STRATEGIES: [(FixKind, ExemptionStrategy); 6] = [
    (FixKind::ExemptWrite, match_condition::by_condition),
    (FixKind::ExemptNamespace, by_namespace_selector),
    (FixKind::LabelNamespace, by_namespace_label),
    (FixKind::LabelPods, by_pod_label),
    (FixKind::ExemptLabel, by_object_selector),
    (FixKind::ExemptResource, by_rule),
];

/// The changes to the webhook's own configuration that let the write pass, and nothing outside its namespace.
pub fn narrow_exemptions(context: &Context, interception: &Interception) -> Vec<(ObjectRef, Change)> {
    let mut exemptions = match_condition::by_condition(context, interception);
    exemptions.extend(by_namespace_selector(context, interception));
    exemptions.into_iter().map(|each| (each.object.id.clone(), each.change)).collect()
}

fn excluding(webhook: &Webhook, selector: &str, key: &str, value: &str) -> (FieldPath, Value) {
    let requirement = json!({"key": key, "operator": "NotIn", "values": [value]});
    (webhook.path().key(selector).key("matchExpressions").member(requirement.clone()), requirement)
}

fn by_namespace_selector(context: &Context, Interception { webhook, write, .. }: &Interception) -> Vec<Exemption> {
    let namespace = write.request(context.view).target.namespace;
    if namespace.is_empty() {
        return Vec::new();
    }
    let (path, value) = excluding(webhook, "namespaceSelector", NAME_LABEL, &namespace);
    let what = format!("everything in namespace {namespace}");
    let mut exemption = Exemption::in_webhook(context.view, webhook, path, value, &what, Reach::Namespace);
    exemption.iter_mut().for_each(|each| each.cost.loss += 2 * workloads(context.view, &namespace).len());
    Vec::from_iter(exemption.map(|each| each.noting(open_to_editors(&namespace))))
}

fn open_to_editors(namespace: &str) -> String {
    format!("anyone who may write in namespace {namespace} can use this exemption")
}

/// The labels that a selector lets out.
fn exempting_labels(selector: &LabelSelector) -> Vec<(&str, &str)> {
    let labels = selector.requirements().flat_map(|(key, requirement)| match requirement {
        Requirement::NotIn(_, values) => values.iter().map(|value| (key, value.as_str())).collect(),
        Requirement::DoesNotExist(_) => vec![(key, "true")],
        _ => Vec::new(),
    });
    labels.filter(|(key, _)| *key != NAME_LABEL).collect()
}

fn by_namespace_label(context: &Context, Interception { webhook, write, .. }: &Interception) -> Vec<Exemption> {
    let (view, name) = (context.view, write.request(context.view).target.namespace);
    let Some(namespace) = view.snapshot.get(&kinds::NAMESPACE.object("", &name)) else { return Vec::new() };
    let before = namespace_labels(view, &name).0;
    let exemption = |(key, value): (&str, &str)| {
        let mut after = before.clone();
        after.insert(key.into(), value.into());
        let moves = Relabelling::of(view, &before, &after);
        let role_effects = context.packs.startup.role_effects(key, value);
        let mut effects = vec![format!("everything in namespace {name} leaves {}", listing(&moves.leaves, 8))];
        effects.extend(moves.enters.iter().map(|entered| format!("namespace {name} enters {entered}")));
        effects.extend(role_effects.iter().map(|effect| (*effect).to_owned()));
        let loss = (Reach::Namespace as usize + 2 * workloads(view, &name).len()) * moves.leaves.len();
        let cost = Cost { side_effects: effects.len() - 1, loss, ..Cost::default() };
        effects.push(open_to_editors(&name));
        Exemption {
            change: Change::set(namespace, FieldPath::label(key), value),
            object: namespace.clone(),
            summary: format!("label namespace {name} with {key}={value}, which the webhook already exempts"),
            cost,
            effects,
        }
    };
    // A label that is set already means something to someone.
    exempting_labels(&webhook.filter.namespaces)
        .into_iter()
        .filter(|(key, _)| !before.contains_key(*key))
        .map(exemption)
        .collect()
}

/// The workload, when the intercepted object is its pod and so carries its labels.
fn pod_of(write: &Write) -> Option<&Workload> {
    match write {
        Write::PodCreation(workload) | Write::PodStatus(workload) if workload.template_in == workload.id => {
            Some(workload)
        }
        _ => None,
    }
}

fn by_pod_label(context: &Context, Interception { webhook, write, .. }: &Interception) -> Vec<Exemption> {
    let view = context.view;
    let Some((workload, object)) = pod_of(write).and_then(|each| Some((each, view.snapshot.get(&each.id)?))) else {
        return Vec::new();
    };
    // The ReplicaSet's owner would replace it.
    if object.controller().is_some_and(|_| object.id.is(&kinds::REPLICA_SET)) {
        return Vec::new();
    }
    let namespace = &workload.id.namespace;
    let is_selected_on = |key: &str| {
        let mut services =
            view.list(&kinds::SERVICE, namespace, Depth::SelectedFields).filter_map(|each| Service::of(each));
        services.any(|service| service.selector.contains_key(key))
            || workloads(view, namespace).iter().any(|each| each.selects_on.iter().any(|used| used == key))
    };
    let labels = exempting_labels(&webhook.filter.objects).into_iter();
    let free = labels.filter(|(key, _)| !workload.pod_labels.contains_key(*key) && !is_selected_on(key));
    free.map(|(key, value)| Exemption {
        change: Change::set(object, FieldPath::of("spec.template.metadata.labels").key(key), value),
        object: object.clone(),
        summary: format!("label the pods of {} with {key}={value}, which the webhook already exempts", workload.id),
        effects: vec![
            format!("webhook {} stops {} the pods of {}", webhook.name, verb(webhook), workload.id),
            format!("{} replaces its pods", workload.id),
        ],
        cost: Cost { side_effects: 1, loss: Reach::Workload as usize, ..Cost::default() },
    })
    .collect()
}

fn by_object_selector(context: &Context, Interception { webhook, write, .. }: &Interception) -> Vec<Exemption> {
    let Some(workload) = pod_of(write) else { return Vec::new() };
    let exemption = |(key, value): (&String, &String)| {
        let (path, requirement) = excluding(webhook, "objectSelector", key, value);
        let what = format!("objects labelled {key}={value}, in any namespace,");
        let mut exemption =
            Exemption::in_webhook(context.view, webhook, path, requirement, &what, Reach::LabelEverywhere)?;
        let alike = workloads(context.view, "").iter().filter(|each| each.pod_labels.get(key) == Some(value)).count();
        exemption.effects = vec![format!(
            "webhook {} stops {} {what} which now means the pods of {}, and anyone can set that label",
            webhook.name,
            verb(webhook),
            count(alike, "workload")
        )];
        exemption.cost.loss += 2 * alike;
        Some(exemption)
    };
    match_condition::identifying_labels(workload).into_iter().filter_map(exemption).collect()
}

/// Drops a resource from the rules, where they name it outright beside others.
fn by_rule(context: &Context, Interception { webhook, write, .. }: &Interception) -> Vec<Exemption> {
    let (view, request) = (context.view, write.request(context.view));
    let (resource, path) = (request.resource(view), webhook.path().key("rules"));
    let name = [resource.plural.as_str(), request.subresource].join("/").trim_end_matches('/').to_owned();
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
        rules.extend(Some(rule).filter(|rule| !rule.list("resources").is_empty()));
    }
    // Without pods, or without any rule, the webhook would be as good as removed.
    if rules.is_empty() || name == "pods" {
        return Vec::new();
    }
    let what = format!("all {name}");
    let exemption = Exemption::in_webhook(view, webhook, path, rules.into(), &what, Reach::ResourceEverywhere);
    Vec::from_iter(exemption.map(|each| each.noting(format!("anyone who may write {name} can use this exemption"))))
}
