//! Plans, as diffs and as kubectl commands.

mod commands;

use std::collections::{BTreeMap, BTreeSet};

use console::style;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

pub use commands::{commands, commands_for, script};

use super::printable;
use crate::model::prose::listing;
use crate::model::{ObjectRef, kinds};
use crate::plan::secrecy::{withhold, withhold_change};
use crate::plan::{Action, Change, Edit, FieldPath, NUDGE, Plan, Proposal, Safety, State, Step, Until, Wake};

/// Every write that may happen, and what comes with it. Nudges leave nothing behind, so they come after the change.
pub fn preview(proposal: &Proposal) -> String {
    let (first_try, steps) = split_first_try(&proposal.plan.steps);
    let mut lines: Vec<String> = steps.iter().flat_map(lines_of).collect();
    if !proposal.plan.expects.is_empty() {
        lines.push(printable(format!("Then waits until {}.", states(&proposal.plan.expects, 4))));
    }
    let nudges = nudge_line(proposal, first_try);
    if steps.iter().all(|step| step.action == Action::Nudge) {
        lines.splice(..0, nudges);
    } else {
        lines.extend(nudges);
    }
    lines.extend(wake_lines(&proposal.plan));
    lines.extend(proposal.side_effects.iter().map(|each| format!("{} {}", style("!").yellow(), printable(each))));
    for patch in &proposal.source_patches {
        lines.push("To make it last, add this patch to its source:".into());
        lines.extend(patch.lines().map(|line| format!("    {}", printable(line))));
    }
    let title = format!("{} ({})\n", style(printable(&proposal.summary)).bold(), safety(proposal.safety));
    lines.iter().fold(title, |text, line| text + "  " + line + "\n")
}

/// A plan may begin by nudging, and stop if that is enough. The first value is what it then looks for.
fn split_first_try(steps: &[Step]) -> (Option<&[Until]>, &[Step]) {
    let nudges = steps.iter().take_while(|step| step.action == Action::Nudge).count();
    match steps.split_at(nudges) {
        ([_, ..], [Step { action: Action::DoneIf(enough), .. }, rest @ ..]) => (Some(enough), rest),
        _ => (None, steps),
    }
}

/// All the nudges that a plan makes or may make.
fn nudge_line(proposal: &Proposal, first_try: Option<&[Until]>) -> Option<String> {
    let steps = proposal.plan.steps.iter().filter(|step| step.action == Action::Nudge);
    let is_usual = |object: &ObjectRef| !proposal.plan.wakes.contains_key(object);
    let certain: BTreeSet<&ObjectRef> = steps.map(|step| &step.target).filter(|object| is_usual(object)).collect();
    let mut possible = proposal.may_nudge();
    possible.retain(|object| !certain.contains(object) && is_usual(object));
    if certain.is_empty() {
        return nudges(&possible);
    }
    let mut line = format!("Nudge {}: add the annotation {NUDGE}, and remove it again", listing(&certain, 5));
    if let Some(enough) = first_try {
        line += &format!(". That is tried first, and is all if, shortly, {}", states(enough, 2));
    }
    if !possible.is_empty() {
        line += &format!(". To end a back-off, may also nudge {}", listing(&possible, 5));
    }
    Some(printable(line))
}

/// One line for each annotation that controllers are woken with, its objects in the order of the steps.
fn wake_lines(plan: &Plan) -> Vec<String> {
    let mut woken: BTreeMap<&Wake, Vec<&ObjectRef>> = BTreeMap::new();
    for object in plan.steps.iter().filter_map(Step::nudged) {
        if let Some(wake) = plan.wakes.get(object) {
            woken.entry(wake).or_default().push(object);
        }
    }
    let mut lines = Vec::new();
    for (wake, objects) in woken {
        let objects = listing(objects, 5);
        lines.push(printable(format!(
            "To end a back-off, annotates {objects} with {wake}, which the controller removes."
        )));
    }
    lines
}

pub fn safety(safety: Safety) -> String {
    let name = style(safety.name());
    match safety {
        Safety::Safe => name.green(),
        Safety::Reversible => name.yellow(),
        Safety::Irreversible => name.red().bold(),
    }
    .to_string()
}

/// The line that announces the nudges of a wait; see [`Until::nudged`].
pub fn nudges(objects: &[ObjectRef]) -> Option<String> {
    let has_deployment = objects.iter().any(|each| each.is(&kinds::DEPLOYMENT));
    let aside = if has_deployment { " (for a Deployment, on its ReplicaSets)" } else { "" };
    let line = format!("To end a back-off, may add and remove the annotation {NUDGE} on {}", listing(objects, 20));
    (!objects.is_empty()).then(|| printable(format!("{line}{aside}.")))
}

/// What is waited for, with the objects that should stop being stuck in one clause.
fn states(all: &[Until], most: usize) -> String {
    let (stuck, others): (Vec<&Until>, Vec<&Until>) =
        all.iter().partition(|until| matches!(until.state, State::Lacks(..)));
    if stuck.len() < 2 {
        return listing(all, most);
    }
    let moved = format!("{} no longer report being stuck", listing(stuck.iter().map(|until| &until.object), most));
    listing(others.iter().map(ToString::to_string).chain([moved]), most)
}

/// Nothing for a nudge: see [`nudge_line`].
fn lines_of(step: &Step) -> Vec<String> {
    let target = style(printable(&step.target)).bold();
    let (head, body) = match &step.action {
        Action::Edit(edit) => {
            let part = if edit.status { "the status of " } else { "" };
            let again = edit.repeat_until.as_ref().map(|until| format!(", again and again until {until}"));
            (format!("Edit {part}{target}{}", printable(again.unwrap_or_default())), fields(step, edit))
        }
        Action::Open(edit) => (format!("Open {target} for now, and close it again at the end"), fields(step, edit)),
        Action::Create(body) => {
            (format!("Create {target}"), diff(None, Some(&withhold(&step.target, &FieldPath::default(), body))))
        }
        Action::Delete => (format!("{} {target}", style("Delete").red()), Vec::new()),
        Action::GiveBack(give_back) if give_back.owners.is_empty() => {
            (format!("Give up managing those fields of {target}"), Vec::new())
        }
        Action::GiveBack(give_back) => {
            let managers = printable(listing(give_back.owners.iter().map(|owner| &owner.manager), 4));
            (format!("Give those fields of {target} back to {managers}"), Vec::new())
        }
        Action::Nudge => return Vec::new(),
        Action::Wait(state) => {
            let until = Until { object: step.target.clone(), state: state.clone() };
            (printable(format!("Wait until {until}")), Vec::new())
        }
        Action::Probe => ("Probe every ExtensionConfig, and stop if one fails".into(), Vec::new()),
        Action::DoneIf(all) => (printable(format!("Stop here if, shortly, {}", states(all, 3))), Vec::new()),
    };
    if body.is_empty() && matches!(step.action, Action::Edit(_)) {
        return Vec::new();
    }
    [head].into_iter().chain(body.iter().map(|line| format!("  {line}"))).collect()
}

fn fields(step: &Step, edit: &Edit) -> Vec<String> {
    let field = |change: &Change| {
        let Change { path, before, after } = withhold_change(&step.target, change);
        if before.iter().chain(&after).any(|value| value.is_object() || value.is_array()) {
            let lines = diff(before.as_ref(), after.as_ref());
            return [printable(format!("  {path}:"))].into_iter().chain(lines).collect();
        }
        let line = |tag, value: Option<Value>| value.map(|value| marked(tag, &format!("{path}: {}", scalar(&value))));
        line(ChangeTag::Delete, before).into_iter().chain(line(ChangeTag::Insert, after)).collect::<Vec<String>>()
    };
    edit.changes.iter().filter(|change| change.before != change.after).flat_map(field).collect()
}

fn diff(before: Option<&Value>, after: Option<&Value>) -> Vec<String> {
    let yaml = |value: Option<&Value>| {
        let value = value.map(abridged);
        value.map(|value| serde_saphyr::to_string(&value).unwrap_or_else(|_| value.to_string())).unwrap_or_default()
    };
    let (before, after) = (yaml(before), yaml(after));
    let diff = TextDiff::from_lines(&before, &after);
    diff.iter_all_changes().map(|line| marked(line.tag(), &format!("  {}", line.value().trim_end()))).collect()
}

fn marked(tag: ChangeTag, text: &str) -> String {
    match tag {
        ChangeTag::Equal => format!("  {}", printable(text)),
        ChangeTag::Delete => style(format!("- {}", printable(text))).red().to_string(),
        ChangeTag::Insert => style(format!("+ {}", printable(text))).green().to_string(),
    }
}

fn scalar(value: &Value) -> String {
    match abridged(value) {
        Value::String(text) if !text.is_empty() && text.trim() == text && !text.contains('\n') => text,
        other => other.to_string(),
    }
}

/// Shortens certificates and other runs of base64, which tell a reader nothing.
fn abridged(value: &Value) -> Value {
    match value {
        Value::String(text)
            if text.len() > 200 && text.chars().all(|c| c.is_ascii_alphanumeric() || "+/=".contains(c)) =>
        {
            let (start, end) = (text.get(..12).unwrap_or_default(), text.get(text.len() - 60..).unwrap_or_default());
            format!("{start}...{end}").into()
        }
        Value::Array(items) => items.iter().map(abridged).collect(),
        Value::Object(fields) => {
            Value::Object(fields.iter().map(|(key, each)| (key.clone(), abridged(each))).collect())
        }
        other => other.clone(),
    }
}
