//! A config exists, and the controller cannot discover it.

use super::{add_victims, assumptions, remedies, what_is_held};
use crate::backends::{Service, backing_workloads};
use crate::cluster_api::plans::{self, Victim};
use crate::cluster_api::{self, Config, RuntimeExtensions, Trouble};
use crate::graph::{EdgeKind, Goal, Link, Node, Reason};
use crate::model::prose::{listing, shell};
use crate::model::{Depth, View};
use crate::plan::{Action, Change, FieldPath, Safety, State, Step};
use crate::rules::{Context, Finding, Fix, FixKind, Rule, Severity};

pub const RULE: Rule =
    Rule { name: "extension-unreachable", manual: include_str!("../../../docs/rules/extension-unreachable.md"), check };

fn check(context: &Context) -> Vec<Finding> {
    let runtime = RuntimeExtensions::of(context.view);
    let troubled =
        runtime.troubles.iter().filter_map(|(name, trouble)| Some((runtime.registry.config(name)?, trouble)));
    troubled.map(|(config, trouble)| finding(context, &runtime, config, trouble)).collect()
}

fn finding(context: &Context, runtime: &RuntimeExtensions, config: &Config, trouble: &Trouble) -> Finding {
    let view = context.view;
    let id = config.id();
    let name = config.name();
    let victims = runtime.victims(view, name);
    let state = if config.is_placeholder() {
        "is a leftover placeholder"
    } else if trouble.calls_fail {
        "is unreachable"
    } else {
        "cannot be discovered"
    };
    let held = if victims.is_empty() { String::new() } else { format!(" and holds {}", what_is_held(&victims)) };
    let outlook = if runtime.is_cold {
        "the controller cannot finish its warm-up, and crash-loops"
    } else {
        "the controller will crash-loop at its next restart"
    };
    let severity = Severity::error_if(trouble.reason.is_certain());
    let mut finding = Finding::new(&RULE, name, severity, format!("{id} {state}{held}; {outlook}"));
    finding.objects.push(id.clone());
    add_victims(&mut finding, context, id);
    for controller in cluster_api::controllers(view) {
        let (from, to) = (Node::new(&controller.id, Goal::RUNNING), Node::new(id, Goal::SERVING));
        let reason = Reason::naming("its warm-up must discover", id);
        finding.chain.push(Link { from, to, kind: EdgeKind::Required, reason });
        finding.affected.push(controller.id.clone());
    }
    finding.details = details(runtime, config, trouble, &victims);
    if context.wants_fixes {
        add_fixes(view, runtime, config, &victims, &mut finding);
    }
    finding
}

fn details(runtime: &RuntimeExtensions, config: &Config, trouble: &Trouble, victims: &[Victim]) -> Vec<String> {
    let mut lines = vec![format!("At {}: {}", config.address(), trouble.reason.clause)];
    lines.extend(assumptions(victims.iter().map(|victim| &victim.reason).chain([&trouble.reason])));
    if trouble.reason.is_certain() && config.discovered().is_some_and(|condition| condition.is_true()) {
        lines.push("Its Discovered=True is out of date.".into());
    }
    if runtime.is_cold {
        lines.push(
            "The controller exits after 60 s of warm-up; while it is down, so are Cluster API's webhooks.".into(),
        );
    } else {
        let called = if config.handlers.is_empty() { "" } else { "Its handlers are still called. " };
        lines.push(format!("{called}Do not restart the controller: it exits unless it can discover every config."));
    }
    lines
}

fn add_fixes(view: &View, runtime: &RuntimeExtensions, config: &Config, victims: &[Victim], finding: &mut Finding) {
    let name = config.name();
    let mut removal = plans::remove(view, runtime, config);
    if config.is_placeholder() {
        finding.fixes.push(Fix::new(
            FixKind::RemoveExtension,
            Safety::Safe,
            format!("Delete the placeholder {}", config.id()),
            removal.plan,
        ));
        return;
    }
    let word = shell([name]);
    finding.advice.push(format!(
        "Restore its server, or correct its address; test it with: kubectl extguard extensions probe {word}"
    ));
    finding.fixes.extend(scale_up(view, runtime, config, victims));
    let classes: std::collections::BTreeSet<_> = runtime.references_to(name).map(|(class, _)| &class.id).collect();
    if classes.is_empty() {
        removal.summary = format!("Delete {}", config.id());
        finding.fixes.push(Fix::of(FixKind::RemoveExtension, removal));
    } else {
        let classes = listing(classes, 3);
        finding
            .advice
            .push(format!("Deleting it would break {classes}: kubectl extguard extensions remove {word} --force"));
    }
    // While the controller is down nobody retries, and its webhooks refuse these writes.
    if !runtime.is_cold && !cluster_api::is_down(view) && config.object.from_server {
        let plan = plans::then_retry(view, rediscover(config), victims);
        let summary = "If its server is back: make the controller retry now";
        if !plan.steps.is_empty() {
            finding.fixes.push(Fix::new(FixKind::Retry, Safety::Safe, summary, plan).first_aid());
        }
        finding.fixes.extend(remedies::first_aid(victims.iter().map(|victim| victim.object)));
    }
}

fn rediscover(config: &Config) -> Option<Step> {
    (!config.is_paused()).then(|| Step::on(&config.object, Action::Nudge))
}

/// For a server that was scaled to zero.
fn scale_up(view: &View, runtime: &RuntimeExtensions, config: &Config, victims: &[Victim]) -> Option<Fix> {
    let service = view.find(&config.endpoint()?.service(view)?, Depth::SelectedFields).found()?;
    let workloads = backing_workloads(view, &*Service::of(service)?);
    if workloads.iter().any(|workload| workload.replicas != 0) {
        return None;
    }
    let stopped = workloads.first()?;
    let workload = view.snapshot.get(&stopped.id).filter(|each| !each.id.is(&crate::model::kinds::DAEMON_SET))?;
    let start = Step::edit(workload, [Change::set(workload, FieldPath::of("spec.replicas"), 1)]);
    let mut plan = plans::then_retry(view, rediscover(config), victims);
    if runtime.is_cold || cluster_api::is_down(view) {
        (plan.steps, plan.expects) = (Vec::new(), Vec::new());
    }
    plan.steps.splice(0..0, [start, Step::on(service, Action::Wait(State::Serving))]);
    plan.invalidates_status.extend([service.id.clone(), workload.id.clone(), config.id().clone()]);
    let summary = format!("Scale {} up from 0 to 1", workload.id);
    let released = plans::released(view, runtime, config);
    if released.is_empty() {
        return Some(Fix::new(FixKind::ScaleUp, Safety::Safe, summary, plan));
    }
    let clusters = listing(released, 5);
    let effect = format!("its clean-up runs and the deletion of {clusters} goes on, which undo cannot take back");
    Some(Fix::new(FixKind::ScaleUp, Safety::Irreversible, summary, plan).noting(effect))
}
