//! Installs, removes and tests the single-owner policy.

mod probe;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::planner::{Decision, carry_out};
use super::{Environment, Error, Outcome, Run};
use crate::apply::Failure;
use crate::kinds::{Kind, PolicyBinding};
use crate::model::{Depth, Json, Object, View, kinds};
use crate::ownership::policy::{self, Mode, Policy};
use crate::plan::patch::holds;
use crate::plan::{Action, Change, FieldPath, Plan, Proposal, Safety, Step};
use crate::source::Scope;
use probe::{Answer, Unconfirmed};

/// The API server needs about a second, so even a wait of zero waits this long.
const MIN_TIMEOUT: Duration = Duration::from_secs(10);
/// A policy that was applied a moment ago is not loaded yet.
const LOADING: Duration = Duration::from_secs(3);

/// Unless this is a dry run, success means that a dry-run write has shown the policy to be in force.
pub async fn install(run: &mut Run<'_>, policy: &Policy, mode: Mode) -> Result<Outcome, Error> {
    let outcome = carry_out(run, |view| installation(view, policy, mode)).await?;
    let message = policy.probe_message();
    confirm(run, outcome, policy, |answer| answer.shows(&policy.name, mode, &message)).await
}

/// Unless this is a dry run, success means that a dry-run write has shown the policy to be lifted.
pub async fn uninstall(run: &mut Run<'_>, policy: &Policy) -> Result<Outcome, Error> {
    let outcome = carry_out(run, |view| removal(view, policy)).await?;
    confirm(run, outcome, policy, |answer| matches!(answer, Answer::Passed)).await
}

async fn confirm(
    run: &Run<'_>,
    outcome: Outcome,
    policy: &Policy,
    is_wanted: impl Fn(&Answer) -> bool,
) -> Result<Outcome, Error> {
    if !run.writes() || !outcome.is_success() {
        return Ok(outcome);
    }
    let timeout = run.settings.wait.max(MIN_TIMEOUT);
    match probe::wait(run.environment.api()?, &policy.name, &policy.label, timeout, is_wanted).await {
        Ok(()) => Ok(outcome),
        Err(why) => {
            let failure = Failure::Failed(format!("could not confirm that it has taken effect: {why}"));
            Ok(Outcome::of_failure(run, &failure))
        }
    }
}

fn installation(view: &View, policy: &Policy, mode: Mode) -> Result<Decision, Error> {
    let mut present = installed(view, &policy.name)?;
    let mut steps = Vec::new();
    for manifest in policy.manifests(mode) {
        let wanted = Object::from_json(&manifest, Depth::Whole);
        let wanted = wanted.ok_or_else(|| Error::Invalid("the policy has no name".into()))?;
        match present.iter().position(|each| each.id == wanted.id).map(|index| present.remove(index)) {
            Some(old) if holds(Some(manifest.at("spec")), Some(old.json().at("spec"))) => {}
            Some(old) => steps.push(Step::edit(old, changes(old, &wanted))),
            None => steps.push(Step::create(wanted.id, "v1", manifest)),
        }
    }
    steps.extend(present.iter().map(|old| Step::on(old, Action::Delete)));
    if steps.is_empty() {
        return Ok(Decision::Nothing(format!("{} is installed already.", policy.name)));
    }
    let summary = format!("Install the single-owner policy for {}, in mode {}", policy.label, mode.name());
    Ok(Decision::Write(Proposal::new(Safety::Reversible, summary, Plan::of(steps)).noting(consequences(mode))))
}

fn removal(view: &View, policy: &Policy) -> Result<Decision, Error> {
    let plan = Plan::of(installed(view, &policy.name)?.into_iter().rev().map(|each| Step::on(each, Action::Delete)));
    if plan.steps.is_empty() {
        return Ok(Decision::Nothing(format!("{} is not installed.", policy.name)));
    }
    let proposal = Proposal::new(Safety::Reversible, format!("Uninstall {}", policy.name), plan);
    Ok(Decision::Write(proposal.noting([format!("any writer can change {} again", policy.label)])))
}

/// The single-owner policies, then their bindings.
fn ours<'a>(view: &View<'a>) -> Result<Vec<&'a Arc<Object>>, Error> {
    let kinds = [kinds::POLICY, kinds::POLICY_BINDING];
    let all: Vec<&Arc<Object>> = kinds.iter().flat_map(|kind| view.list(kind, "", Depth::SelectedFields)).collect();
    if view.is_of_cluster() && view.snapshot.lacks_kind(&kinds::POLICY) {
        let why = "this cluster has no ValidatingAdmissionPolicy; that takes Kubernetes 1.30 or later";
        return Err(Error::Invalid(why.into()));
    }
    if view.is_of_cluster() && !kinds.iter().all(|kind| view.snapshot.covers(kind, "")) {
        return Err(Error::for_gaps("cannot tell what is installed", view.snapshot));
    }
    Ok(all.into_iter().filter(|object| policy::is_ours(&object.id)).collect())
}

/// One policy, then those of its bindings that are ours.
fn installed<'a>(view: &View<'a>, name: &str) -> Result<Vec<&'a Arc<Object>>, Error> {
    let mut objects = ours(view)?;
    objects.retain(|each| {
        each.id.name == name || PolicyBinding::parse(each).is_some_and(|binding| binding.policy == name)
    });
    Ok(objects)
}

/// Field by field, which keeps the preview of a change of mode to a few lines.
fn changes(old: &Object, wanted: &Object) -> Vec<Change> {
    let spec = wanted.json().at("spec");
    let both = [spec, old.json().at("spec")].into_iter().filter_map(Value::as_object);
    let keys: BTreeSet<&String> = both.flat_map(|fields| fields.keys()).collect();
    let mut changes = Vec::new();
    for key in keys {
        changes.push(Change { after: spec.get(key).cloned(), ..Change::remove(old, FieldPath::of("spec").key(key)) });
    }
    for (key, value) in &wanted.annotations {
        changes.push(Change::set(old, FieldPath::annotation(key), value.as_str()));
    }
    changes.retain(|change| change.before != change.after);
    changes
}

fn consequences(mode: Mode) -> Vec<String> {
    let lines: &[&str] = match mode {
        Mode::Deny => &[
            "a Helm install that is refused leaves a failed release that lists the object, and uninstalling that \
             release deletes the rightful owner's object: see `kubectl extguard check` first",
            "a write that replaces a whole object without its owner label, as `helm upgrade --force-replace` can, is refused",
            "changing an owner takes `kubectl extguard owners transfer` or `release`, and the RBAC verb \"transfer\"",
        ],
        Mode::Warn => &["nothing is refused: the writer gets a warning, which most controllers only log"],
        Mode::Audit => &["nothing is refused: a change of owner is only noted in the API server's audit log"],
    };
    lines.iter().map(ToString::to_string).collect()
}

/// The installed policies, each tested with a dry-run write.
pub async fn status(environment: Environment<'_>) -> Result<Vec<policy::Status>, Error> {
    let mut snapshot = environment.source.read(Scope::AsNeeded).await.map_err(Error::unreadable)?;
    let copies = |view: &View| Ok(ours(view)?.into_iter().cloned().collect());
    let found: Result<Vec<Arc<Object>>, Error> = environment.source.analyse(&mut snapshot, copies).await;
    let found = found?;
    let mut policies = Vec::new();
    for object in found.iter().filter(|object| object.id.is(&kinds::POLICY)) {
        let binding = found.iter().find(|each| each.id.is(&kinds::POLICY_BINDING) && each.id.name == object.id.name);
        policies.push(examine(environment, object, binding.map(|binding| Mode::of(binding))).await);
    }
    Ok(policies)
}

async fn examine(environment: Environment<'_>, object: &Object, mode: Option<Mode>) -> policy::Status {
    let name = object.id.name.to_string();
    let label = object.annotation(policy::GUARDED).unwrap_or_default().to_owned();
    let own = Policy::for_label(&environment.packs.ownership, &label, object.annotation(policy::GUARDED_KIND)).ok();
    let manifest = own.and_then(|own| own.manifests(Mode::Deny).into_iter().next());
    let is_ours = manifest.is_some_and(|own| holds(Some(own.at("spec")), Some(object.json().at("spec"))));
    let (enforced, note) = match (mode, environment.api()) {
        (None, _) => (Some(false), "it has no binding; install it again".into()),
        _ if !is_ours => (None, "it differs from what this version installs; install it again".into()),
        (_, Err(_)) => (None, "only a live cluster can be probed".into()),
        (Some(mode), Ok(api)) => {
            match probe::wait(api, &name, &label, LOADING, |answer| answer.shows(&name, mode, "")).await {
                Ok(()) => (Some(true), String::new()),
                Err(why @ Unconfirmed::Answered(_)) => (Some(false), why.to_string()),
                Err(why @ Unconfirmed::Unheard(_)) => (None, why.to_string()),
            }
        }
    };
    policy::Status { name, label, mode, enforced, note }
}
