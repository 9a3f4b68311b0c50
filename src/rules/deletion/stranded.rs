//! `object-stranded`.

use std::sync::Arc;

use serde_json::json;

use super::strip;
use crate::model::prose::{count, kubectl, listing};
use crate::model::{Object, ObjectRef, Text, kinds};
use crate::plan::{Action, Plan, Safety, State, Step, Until};
use crate::rules::{Context, Finding, Fix, FixKind, Rule, Severity};
use crate::waits::deletion::{freezes_stranded, is_stranded, stranded};

pub const RULE: Rule =
    Rule { name: "object-stranded", manual: include_str!("../../../docs/rules/object-stranded.md"), check };

const POD_SECURITY: &str = "pod-security.kubernetes.io/enforce";

fn check(context: &Context) -> Vec<Finding> {
    let view = context.view;
    // No plan removes a namespace from under its objects, so a trial matters only if it is about some.
    let is_about = |id: &ObjectRef| view.snapshot.get(id).is_some_and(|object| is_stranded(view, object));
    if context.focus.is_some_and(|focus| !focus.objects.iter().any(is_about)) {
        return Vec::new();
    }
    stranded(view).into_iter().map(|(name, objects)| report(context, &name, objects)).collect()
}

fn report(context: &Context, name: &Text, mut objects: Vec<&Arc<Object>>) -> Finding {
    objects.sort_by_key(|object| object.finalizers.is_empty());
    let namespace = kinds::NAMESPACE.object("", name);
    let message = format!("{namespace} is gone, and has left {} behind", count(objects.len(), "object"));
    let are_frozen = freezes_stranded(context.view);
    let mut finding = Finding::new(&RULE, name, Severity::error_if(are_frozen), message);
    finding.objects = objects.iter().map(|object| object.id.clone()).collect();
    let held: Vec<&Arc<Object>> = objects.iter().copied().filter(|object| !object.finalizers.is_empty()).collect();
    finding.affected = held.iter().map(|object| object.id.clone()).collect();
    let consequence = if are_frozen {
        "They cannot be updated, so no finalizer can be removed, and a new namespace of this name inherits them."
    } else {
        "They can be updated and deleted, but nothing deletes them, and a new namespace of this name inherits them."
    };
    finding.details = vec![format!("Left behind: {}", listing(&finding.objects, 5)), consequence.into()];
    if context.wants_fixes {
        // The old labels went with the namespace, so the strictest level stands in for whichever it had.
        let labels = json!({POD_SECURITY: "restricted"});
        let body = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}});
        let create = Step::create(namespace, "v1", body);
        finding.fixes.push(recreate(create.clone(), &objects));
        finding.fixes.extend(clear_out(context, create, &held));
    }
    finding
}

/// This lets clean-ups run, and taking it back would delete all that is in the namespace.
fn recreate(create: Step, objects: &[&Arc<Object>]) -> Fix {
    let namespace = create.target.clone();
    let bindings = objects.iter().map(|object| &object.id).filter(|id| id.is(&kinds::ROLE_BINDING));
    let access = match listing(bindings, 5) {
        none if none.is_empty() => "whoever has rights in it can create objects there again".to_owned(),
        bindings => format!("access returns: whoever is named in {bindings} can create objects there again"),
    };
    let summary = format!("Create {namespace} again, so that their controllers can finish");
    Fix::new(FixKind::RecreateNamespace, Safety::Irreversible, summary, Plan::of([create]))
        .noting("its former labels and annotations are lost, so webhooks and policies that select on them pass it by")
        .noting("pod security is set to restricted there, since its former level is not known")
        .noting(access)
        .noting("the workloads and controllers of what is left in it act again, and pending clean-ups run")
        .noting(format!(
            "the namespace stays until you delete it properly: {}",
            kubectl("extguard delete", &namespace, &[])
        ))
}

/// Ends the deletion that was cut short, without the controllers.
fn clear_out(context: &Context, create: Step, held: &[&Arc<Object>]) -> Option<Fix> {
    let (namespace, mut notes) = (create.target.clone(), Vec::new());
    let delete = Step { action: Action::Delete, ..create.clone() };
    let mut plan = Plan::of([create]);
    for object in held {
        // One named finalizer is as far as a fix goes.
        let [finalizer] = object.finalizers.as_slice() else { return None };
        let note = strip::consequence(context, object, finalizer).ok()?;
        notes.extend(Some(note).filter(|note| !notes.contains(note)));
        plan.steps.push(strip::step(object, finalizer));
    }
    plan.steps.push(delete);
    plan.expects.push(Until { object: namespace.clone(), state: State::Gone });
    let summary = format!("Create {namespace} again, release what is left in it, and delete it with its content");
    Some(notes.into_iter().fold(Fix::new(FixKind::ClearNamespace, Safety::Irreversible, summary, plan), Fix::noting))
}
