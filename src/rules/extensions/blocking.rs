//! A hook holds a Cluster although its extension is there: the handler defers, refuses or fails.

use super::{link, remedies};
use crate::cluster_api::{Cause, Registration, RuntimeExtensions, Stuck, Symptom, plans};
use crate::graph::Reason;
use crate::model::prose::listing;
use crate::model::{Object, View};
use crate::plan::Safety;
use crate::rules::{Context, Finding, Fix, FixKind, Rule, Severity};

pub const RULE: Rule =
    Rule { name: "hook-blocking", manual: include_str!("../../../docs/rules/hook-blocking.md"), check };

/// Annotations that hold an upgrade as a hook does, with no extension involved.
const HOLDS_UPGRADE: &str = "before-upgrade.hook.cluster.cluster.x-k8s.io";

fn check(context: &Context) -> Vec<Finding> {
    let (view, runtime) = (context.view, RuntimeExtensions::of(context.view));
    let mut findings = Vec::new();
    let matters = |object: &Object| context.focus.is_none_or(|focus| focus.objects.contains(&object.id));
    for (object, stuck) in runtime.stuck().filter(|(object, _)| matters(object)) {
        if matches!(runtime.causes(view, object, stuck).as_slice(), [Cause::Hook]) {
            let mut finding = finding(view, &runtime, object, stuck);
            if matches!(stuck.symptom, Symptom::CallFailed { .. }) {
                let retry = plans::retry(view, [(object, stuck)]);
                finding
                    .fixes
                    .push(Fix::new(FixKind::Retry, Safety::Safe, "Retry now, without the back-off", retry).first_aid());
            }
            finding.fixes.extend(remedies::skip_hook(object));
            findings.push(finding);
        }
    }
    findings
}

fn finding(view: &View, runtime: &RuntimeExtensions, object: &Object, stuck: &Stuck) -> Finding {
    let (id, holds) = (&object.id, stuck.holds());
    let hook = stuck.hook.map_or("a hook".into(), |hook| format!("hook {}", hook.name));
    let (severity, what, detail) = match &stuck.symptom {
        Symptom::CallFailed { handler, error, .. } => (
            Severity::Warning,
            format!("is held by an error from {handler}"),
            vec![format!("Last call: {error}"), "Assumes that the next call fails too.".into()],
        ),
        Symptom::ColdRegistry => (
            if runtime.registry.configs().is_empty() { Severity::Info } else { Severity::Warning },
            "waits for the controller's warm-up".into(),
            vec![
                "If that takes more than seconds, a config fails its discovery: kubectl extguard extensions probe"
                    .into(),
            ],
        ),
        Symptom::Deferred => (
            Severity::Info,
            format!("is deferred by {hook}"),
            vec![stuck.message().split_whitespace().collect::<Vec<_>>().join(" ")],
        ),
        Symptom::Unexplained | Symptom::Unusable { .. } => (
            Severity::Info,
            format!("waits for {hook}"),
            vec!["The Cluster does not show whether a handler defers or fails; the controller's log does.".into()],
        ),
    };
    let mut finding = Finding::new(&RULE, format!("{id} {holds}"), severity, format!("the {holds} of {id} {what}"));
    (finding.objects, finding.affected, finding.details) = (vec![id.clone()], vec![id.clone()], detail);
    let suspects = suspects(view, runtime, object, stuck);
    for each in &suspects {
        let reason = Reason::naming(format!("its {holds} calls {} of", each.handler.name), each.config.id());
        finding.chain.push(link(object, reason, each.config.id()));
        if !finding.objects.contains(each.config.id()) {
            finding.objects.push(each.config.id().clone());
        }
    }
    if suspects.len() > 1 {
        finding.details.push("The Cluster does not say which of these handlers it is.".into());
    }
    let annotations: Vec<&String> = object.annotations.keys().filter(|key| key.starts_with(HOLDS_UPGRADE)).collect();
    if holds == "upgrade" && !annotations.is_empty() {
        finding.details.push(format!("The upgrade waits until their owners remove: {}", listing(annotations, 5)));
    } else if suspects.is_empty() && stuck.symptom == Symptom::Deferred {
        finding.details.push("No config that was read handles this hook. If that lasts, a stale entry answers.".into());
    }
    finding
}

fn suspects<'a>(view: &View, runtime: &'a RuntimeExtensions, object: &Object, stuck: &Stuck) -> Vec<Registration<'a>> {
    match (stuck.handler(), stuck.hook) {
        (Some(name), _) => runtime.registry.get(name).into_iter().collect(),
        (None, Some(hook)) if stuck.symptom != Symptom::ColdRegistry => {
            runtime.matching(view, hook, &object.id.namespace).into_iter().map(|(each, _)| each).collect()
        }
        _ => Vec::new(),
    }
}
