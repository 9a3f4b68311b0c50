//! What an object waits for.

use std::collections::{HashMap, HashSet};

use console::style;

use super::{Detail, findings, printable, tree};
use crate::graph::{Goal, Link, Node};
use crate::kinds::Workload;
use crate::model::kinds;
use crate::model::prose::{count, kubectl, listing};
use crate::report::why::{Answer, Mention, NextStep};
use crate::waits::deletion::Dependent;
use crate::waits::maintenance::{DRAINED, ROLLED_OUT};
use crate::waits::{Explanation, Question, Root, Verdict};
use crate::workflows::dry_runs::DryRuns;

/// How much of a list is shown without `-o wide`.
const MAX_BRANCHES: usize = 4;
const MAX_CAUSES: usize = 5;
const MAX_LINES: usize = 12;

/// The flags that make another command see the same cluster, each with a space in front.
pub struct SourceFlags {
    pub reading: String,
    /// For `delete`, whose `-f` names what to delete.
    pub deleting: String,
}

pub fn answer(answer: &Answer, detail: Detail, flags: &SourceFlags) -> String {
    let wide = detail == Detail::Wide;
    let body = match &answer.finding {
        Some(finding) => findings::explanation(finding, detail),
        None if answer.means_deletion => explanation(&answer.explanation, wide) + &mentions(&answer.findings, wide),
        // Someone who asks about an object in trouble wants it repaired, and is not told what to delete first.
        None => waits(&answer.explanation, &answer.subject(), wide) + &mentions(&answer.findings, wide),
    };
    body + &next_steps(answer, flags)
}

/// What `--probe` has sent.
pub fn dry_runs(runs: &DryRuns) -> Vec<String> {
    let sent = runs.answers.len() + runs.failures.len();
    let mut lines: Vec<String> = Vec::new();
    if runs.left_out > 0 {
        lines.push(format!("Probed the first {sent} of {} objects.", sent + runs.left_out));
    }
    if let Some((id, error)) = runs.failures.first() {
        lines.push(format!("Could not probe {} of {sent} objects, such as {id}: {error}", runs.failures.len()));
    }
    let refused = runs.answers.values().flatten().count();
    lines.push(format!("Sent {}; refused: {refused}.", count(runs.answers.len(), "dry run")));
    lines
}

fn mentions(findings: &[Mention], wide: bool) -> String {
    if findings.is_empty() {
        return String::new();
    }
    let most = limit(MAX_CAUSES, wide);
    let mut lines = vec![String::new(), style("Findings that it causes or suffers from").bold().to_string()];
    for Mention { id, rule, severity, message } in findings.iter().take(most) {
        lines.push(printable(format!("  {}  {rule}  {id}   {message}", severity.name())));
    }
    lines.extend(more(findings.len(), most));
    text(lines)
}

/// Under a heading; empty if there are none.
pub fn next_steps(answer: &Answer, flags: &SourceFlags) -> String {
    let object = &answer.explanation.object;
    let mut lines: Vec<String> = Vec::new();
    for step in answer.next_steps() {
        let (command, purpose) = match step {
            NextStep::Fix { id, rule, fixes } => {
                (format!("kubectl extguard fix {id}{}", flags.reading), format!("{} for {rule}", count(fixes, "fix")))
            }
            NextStep::Why(twin) => (kubectl("extguard why", &twin, &[]), "go on in that cluster".to_owned()),
            NextStep::FollowTrail { role } => (
                kubectl("extguard why", object, &["--seed-context", "CONTEXT"]) + &flags.reading,
                format!("the trail goes on in the {role} cluster"),
            ),
            NextStep::Delete { include_dependents } => {
                let rest: &[&str] = if include_dependents {
                    &["--include-dependents", "--dry-run=client"]
                } else {
                    &["--dry-run=client"]
                };
                (kubectl("extguard delete", object, rest) + &flags.deleting, "see an order that finishes".to_owned())
            }
        };
        lines.push(format!("  {}   # {}", style(printable(command)).green(), printable(purpose)));
    }
    if lines.is_empty() { String::new() } else { format!("\n{}\n{}", style("Next").bold(), text(lines)) }
}

pub fn explanation(explanation: &Explanation, wide: bool) -> String {
    let mut lines: Vec<String> = Vec::new();
    if !explanation.dependents.is_empty() {
        lines.extend([String::new(), style("These should go first").bold().to_string()]);
        lines.extend(dependents(&explanation.dependents, wide));
    }
    waits(explanation, &explanation.object.to_string(), wide) + &text(lines)
}

/// The verdict, the chain and the causes.
fn waits(explanation: &Explanation, subject: &str, wide: bool) -> String {
    let mut lines = vec![headline(explanation, subject)];
    let shown = if wide { explanation.chain.clone() } else { thinned(&explanation.chain) };
    lines.extend(tree::draw(&shown).iter().map(|line| format!("  {line}")));
    lines.extend(more(explanation.chain.len(), shown.len()));
    let mut heading = "";
    for root in explanation.causes.iter().take(limit(MAX_CAUSES, wide)) {
        let wanted = match explanation.verdict {
            Verdict::Free => "On the way",
            _ if root.decisive => "Root cause",
            _ => "Also",
        };
        if std::mem::replace(&mut heading, wanted) != wanted {
            lines.extend([String::new(), style(wanted).bold().to_string()]);
        }
        lines.extend(cause(root, true));
    }
    lines.extend(more(explanation.causes.len(), limit(MAX_CAUSES, wide)));
    text(lines)
}

/// The first few branches of each node. The chain has the gravest first, and each node before its branches.
fn thinned(chain: &[Link]) -> Vec<Link> {
    let awaited: HashSet<&Node> = chain.iter().map(|link| &link.to).collect();
    let tops = chain.iter().take(1).chain(chain.iter().filter(|link| !awaited.contains(&link.from)));
    let mut branches: HashMap<&Node, usize> = tops.map(|link| (&link.from, 0)).collect();
    let mut kept = Vec::new();
    for link in chain {
        if let Some(number) = branches.get_mut(&link.from).filter(|number| **number < MAX_BRANCHES) {
            *number += 1;
            branches.entry(&link.to).or_default();
            kept.push(link.clone());
        }
    }
    kept
}

fn headline(explanation: &Explanation, subject: &str) -> String {
    let (word, colour) = match explanation.verdict {
        Verdict::Free => ("free", console::Color::Green),
        Verdict::Waiting => ("waiting", console::Color::Cyan),
        Verdict::Unknown => ("unknown", console::Color::Yellow),
        Verdict::Stuck => ("stuck", console::Color::Red),
    };
    let runs = Workload::KINDS
        .iter()
        .chain(&[kinds::POD, kinds::JOB, kinds::CRON_JOB])
        .any(|kind| explanation.object.is(kind));
    let own_links = || explanation.chain.iter().filter(|link| link.from.object == explanation.object);
    let is_about = |goal: Goal| own_links().next().is_some() && own_links().all(|link| link.from.goal == goal);
    let is_budget = explanation.object.is(&kinds::DISRUPTION_BUDGET);
    let sentence = match (explanation.question, explanation.verdict) {
        (Question::Start, Verdict::Stuck) if is_about(DRAINED) => "is cordoned, and its drain will not finish",
        (Question::Start, Verdict::Unknown) if is_about(DRAINED) => "is cordoned, and its drain may not finish",
        (Question::Start, Verdict::Waiting) if is_about(DRAINED) => "is cordoned, and its drain has to wait",
        (Question::Start, Verdict::Stuck) if is_about(ROLLED_OUT) => "cannot finish its rollout",
        (Question::Start, Verdict::Unknown) if is_about(ROLLED_OUT) => "may not finish its rollout",
        (Question::Start, _) if is_budget && !explanation.causes.is_empty() => "allows no eviction",
        (Question::Start, Verdict::Stuck) if runs => "cannot start",
        (Question::Start, Verdict::Stuck) => "does not work, and will not by itself",
        (Question::Start, Verdict::Unknown) if explanation.causes.is_empty() => "could not be judged",
        (Question::Start, Verdict::Unknown) => "does not work, and may not by itself",
        (Question::Start, Verdict::Waiting) => "is not at work",
        (Question::Start, Verdict::Free) => "has nothing in its way that can be seen",
        (Question::Deletion, Verdict::Stuck) => "is being deleted, and will not go by itself",
        (Question::Deletion, Verdict::Unknown) => "is being deleted, and may not go by itself",
        (Question::Deletion, _) => "is being deleted",
        (Question::IfDeleted, Verdict::Stuck) => "would not go if it were deleted now",
        (Question::IfDeleted, Verdict::Unknown) => "might not go if it were deleted now",
        (Question::IfDeleted, Verdict::Waiting) => "would have to wait if it were deleted now",
        (Question::IfDeleted, Verdict::Free) => "would go if it were deleted now",
    };
    format!("{}  {} {sentence}", style(word).fg(colour).bold(), printable(subject))
}

fn cause(root: &Root, with_advice: bool) -> Vec<String> {
    let subject = match (root.holds.as_slice(), &root.trouble) {
        ([first, others @ ..], Some(_)) if !others.is_empty() => format!("{first}, like {} more", others.len()),
        ([_, _, ..], None) => {
            let advice = root.advice.iter().filter(|_| with_advice).map(|line| format!("    {line}"));
            let first = format!("  {} wait for each other", listing(&root.holds, 4));
            return [first].into_iter().chain(advice).map(printable).collect();
        }
        (holds, _) => listing(holds, 1),
    };
    let details = root.evidence.iter().chain(root.advice.iter().filter(|_| with_advice));
    let first = format!("  {subject}: {}", root.reason);
    [first].into_iter().chain(details.map(|line| format!("    {line}"))).map(printable).collect()
}

/// One line for each object, or webhook.
pub fn dependents(all: &[Dependent], wide: bool) -> Vec<String> {
    let mut sorted: Vec<&Dependent> = all.iter().collect();
    // A workload says more than its account or its role.
    sorted.sort_by_key(|each| (&each.object, &each.webhook, !each.reason.is_certain(), each.of.group != "apps"));
    sorted.dedup_by_key(|each| (&each.object, &each.webhook));
    let line = |each: &&Dependent| {
        let assumed = if each.reason.is_certain() { "" } else { " (assumed)" };
        printable(format!("  {} {}{assumed}", each.object, each.reason.clause))
    };
    let most = limit(MAX_LINES, wide);
    sorted.iter().take(most).map(line).chain(more(sorted.len(), most)).collect()
}

/// What would hold a deletion, under a heading. Empty if nothing would.
pub fn hazards(heading: &str, roots: &[&Root], wide: bool) -> String {
    let most = limit(MAX_CAUSES, wide);
    let heading = roots.first().map(|_| style(heading).yellow().bold().to_string());
    let causes = roots.iter().take(most).flat_map(|root| cause(root, false));
    text(heading.into_iter().chain(causes).chain(more(roots.len(), most)).collect())
}

fn limit(most: usize, wide: bool) -> usize {
    if wide { usize::MAX } else { most }
}

fn more(total: usize, shown: usize) -> Option<String> {
    (total > shown).then(|| format!("  … and {} more; see -o wide", total - shown))
}

pub(super) fn text(lines: Vec<String>) -> String {
    lines.into_iter().map(|line| line + "\n").collect()
}
