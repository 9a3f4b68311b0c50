//! What an object waits for.

use std::collections::HashMap;

use console::style;

use super::{printable, tree};
use crate::graph::{Link, Node};
use crate::model::prose::listing;
use crate::waits::deletion::Dependent;
use crate::waits::{Explanation, Question, Root, Verdict};

/// How much of a list is shown without `-o wide`.
const MAX_BRANCHES: usize = 4;
const MAX_CAUSES: usize = 5;
const MAX_LINES: usize = 12;

pub fn explanation(explanation: &Explanation, wide: bool) -> String {
    let mut lines = vec![headline(explanation)];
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
    if !explanation.dependents.is_empty() {
        lines.extend([String::new(), style("These should go first").bold().to_string()]);
        lines.extend(dependents(&explanation.dependents, wide));
    }
    text(lines)
}

/// The first few branches of each node. The chain has the gravest first, and each node before its branches.
fn thinned(chain: &[Link]) -> Vec<Link> {
    let mut branches: HashMap<&Node, usize> = chain.iter().take(1).map(|link| (&link.from, 0)).collect();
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

fn headline(explanation: &Explanation) -> String {
    let (word, colour) = match explanation.verdict {
        Verdict::Free => ("free", console::Color::Green),
        Verdict::Waiting => ("waiting", console::Color::Cyan),
        Verdict::Unknown => ("unknown", console::Color::Yellow),
        Verdict::Stuck => ("stuck", console::Color::Red),
    };
    let sentence = match (explanation.question, explanation.verdict) {
        (Question::Start, Verdict::Stuck) => "cannot start",
        (Question::Start, _) => "is down, and may be unable to start",
        (Question::Deletion, Verdict::Stuck) => "is being deleted, and will not go by itself",
        (Question::Deletion, Verdict::Unknown) => "is being deleted, and may not go by itself",
        (Question::Deletion, _) => "is being deleted",
        (Question::IfDeleted, Verdict::Stuck) => "would not go if it were deleted now",
        (Question::IfDeleted, Verdict::Unknown) => "might not go if it were deleted now",
        (Question::IfDeleted, Verdict::Waiting) => "would have to wait if it were deleted now",
        (Question::IfDeleted, Verdict::Free) => "would go if it were deleted now",
    };
    format!("{}  {} {sentence}", style(word).fg(colour).bold(), printable(&explanation.object))
}

fn cause(root: &Root, with_advice: bool) -> Vec<String> {
    let subject = match (root.holds.as_slice(), &root.trouble) {
        ([first, others @ ..], Some(_)) if !others.is_empty() => format!("{first}, like {} more", others.len()),
        ([_, _, ..], None) => return vec![printable(format!("  {} wait for each other", listing(&root.holds, 4)))],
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
