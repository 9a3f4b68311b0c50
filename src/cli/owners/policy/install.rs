//! `owners policy install` and `uninstall`.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;

use super::ours;
use super::probe::{self, Answer};
use crate::cli::session::Session;
use crate::cli::write::{self, Decision, Proposal, WriteArgs, Writer};
use crate::cli::{Exit, terminal};
use crate::model::prose::count;
use crate::model::{Depth, Json, Object, View};
use crate::ownership::Records;
use crate::ownership::policy::{Mode, Policy};
use crate::plan::patch::holds;
use crate::plan::{Action, Change, FieldPath, Plan, Safety, Step};
use crate::render::{findings, owners, printable};
use crate::source::Scope;

/// The API server needs about a second, so even `--wait=0` waits this long.
const MIN_TIMEOUT: Duration = Duration::from_secs(10);

pub async fn install(session: &Session, policy: &Policy, mode: Mode, args: &WriteArgs) -> Result<Exit> {
    list_conflicts(session).await?;
    let manifests = policy.manifests(mode);
    let planner = |view: &View| {
        let mut present = installed(view, &policy.name)?;
        let mut steps = Vec::new();
        for manifest in &manifests {
            let wanted = Object::from_json(manifest, Depth::Whole).context("the policy has no name")?;
            match present.iter().position(|each| each.id == wanted.id).map(|index| present.remove(index)) {
                Some(old) if holds(Some(manifest.at("spec")), Some(old.json().at("spec"))) => {}
                Some(old) => steps.push(Step::edit(old, changes(old, &wanted))),
                None => steps.push(Step::create(wanted.id, "v1", manifest.clone())),
            }
        }
        steps.extend(present.iter().map(|old| Step::on(old, Action::Delete)));
        if steps.is_empty() {
            return Ok(Decision::Nothing(format!("{} is installed already.", policy.name)));
        }
        let summary = format!("Install the single-owner policy for {}, in mode {}", policy.label, mode.name());
        Ok(Decision::Write(Proposal::new(Safety::Reversible, summary, Plan::of(steps)).noting(consequences(mode))))
    };
    let message = policy.probe_message();
    let is_in_force = |answer: &Answer| answer.shows(&policy.name, mode, &message);
    let done = format!("{} is in force, in mode {}: a dry-run write has shown it.", policy.name, mode.name());
    write_and_probe(session, args, policy, planner, is_in_force, &done).await
}

pub async fn uninstall(session: &Session, policy: &Policy, args: &WriteArgs) -> Result<Exit> {
    let planner = |view: &View| {
        let steps = installed(view, &policy.name)?.into_iter().rev().map(|object| Step::on(object, Action::Delete));
        let plan = Plan::of(steps);
        if plan.steps.is_empty() {
            return Ok(Decision::Nothing(format!("{} is not installed.", policy.name)));
        }
        let proposal = Proposal::new(Safety::Reversible, format!("Uninstall {}", policy.name), plan);
        Ok(Decision::Write(proposal.noting([format!("any writer can change {} again", policy.label)])))
    };
    let done = format!("{} is lifted: a dry-run write has shown it.", policy.name);
    write_and_probe(session, args, policy, planner, |answer| matches!(answer, Answer::Passed), &done).await
}

async fn write_and_probe(
    session: &Session,
    args: &WriteArgs,
    policy: &Policy,
    planner: impl Fn(&View) -> Result<Decision>,
    wanted: impl Fn(&Answer) -> bool,
    done: &str,
) -> Result<Exit> {
    let mut writer = Writer::open(session, args).await?;
    let mut result = write::drive(session, &mut writer, Scope::AsNeeded, planner).await;
    let has_written = writer.mode == write::Mode::Write && matches!(result, Ok(Exit::Done));
    if let Some(connection) = session.connection().filter(|_| has_written) {
        result = match probe::wait(
            crate::apply::Api(connection),
            (&policy.name, &policy.label),
            args.wait.max(MIN_TIMEOUT),
            wanted,
        )
        .await
        {
            Ok(()) => terminal::tell(args.output, &(printable(done) + "\n")).map(|()| Exit::Done),
            Err(error) => {
                terminal::note(format!("error: could not confirm that it has taken effect: {error:#}"));
                Ok(Exit::Failed)
            }
        };
    }
    writer.finish(result)
}

/// The policy, then the bindings that are ours.
fn installed<'a>(view: &View<'a>, name: &str) -> Result<Vec<&'a Arc<Object>>> {
    let all = ours(view)?;
    Ok(all
        .into_iter()
        .filter(|each| each.id.name == name || each.json().text("spec.policyName") == Some(name))
        .collect())
}

/// Field by field, which keeps the preview of a change of mode to a few lines.
fn changes(old: &Object, wanted: &Object) -> Vec<Change> {
    let spec = wanted.json().at("spec");
    let keys = [spec, old.json().at("spec")].into_iter().filter_map(Value::as_object).flat_map(|fields| fields.keys());
    let keys: BTreeSet<&String> = keys.collect();
    let change =
        |key: &String| Change { after: spec.get(key).cloned(), ..Change::remove(old, FieldPath::of("spec").key(key)) };
    let notes =
        wanted.annotations.iter().map(|(key, value)| Change::set(old, FieldPath::annotation(key), value.as_str()));
    keys.into_iter().map(change).chain(notes).filter(|change| change.before != change.after).collect()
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

async fn list_conflicts(session: &Session) -> Result<()> {
    let mut snapshot = session.read(Scope::Full).await?;
    let conflicts = session
        .analyse(&mut snapshot, |view| {
            Records::read(view, &session.packs.ownership).cases(|case| case.verdict.is_conflict())
        })
        .await;
    if conflicts.is_empty() {
        let scope = if snapshot.coverage.gaps.is_empty() { "" } else { " in what could be read" };
        terminal::note(format!("No existing conflicts{scope}."));
    } else {
        let objects = count(conflicts.len(), "object");
        terminal::note(format!("Existing conflicts, over {objects}. The policy ends none, and may block one side:"));
        terminal::show(&owners::table(&conflicts, true, false, true));
    }
    findings::gaps(&snapshot.coverage.gaps).iter().for_each(terminal::note);
    Ok(())
}
