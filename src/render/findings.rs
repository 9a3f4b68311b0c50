//! Findings and gaps, for people.

use std::collections::BTreeSet;

use console::style;

use super::{Detail, Styling, printable, tree};
use crate::model::Gap;
use crate::model::prose::{count, listing};
use crate::rules::{Finding, Fix, Severity};

/// The headline: severity, rule, id and message.
pub fn headline(finding: &Finding) -> String {
    let severity = style(finding.severity.name()).bold();
    let severity = match finding.severity {
        Severity::Error => severity.red(),
        Severity::Warning => severity.yellow(),
        Severity::Info => severity.cyan(),
    };
    format!("{severity}  {}  {}   {}", finding.rule, style(&finding.id).dim(), printable(&finding.message))
}

/// The lines under the headline: the chain, the evidence, the victims and the advice.
pub fn body(finding: &Finding, detail: Detail, styling: Styling) -> Vec<String> {
    let mut lines = tree::draw_with(&finding.chain, styling);
    lines.extend(finding.details.iter().map(printable));
    for symptom in &finding.symptoms {
        lines.push(printable(format!("Same cause, {} {}: {}", symptom.rule, symptom.id, symptom.message)));
        lines.extend(symptom.details.iter().map(|detail| printable(format!("  {detail}"))));
    }
    if !finding.affected.is_empty() {
        let most = if detail == Detail::Wide { usize::MAX } else { 5 };
        lines.push(printable(format!("Affected: {}", listing(&finding.affected, most))));
    }
    lines.extend(finding.advice.iter().map(printable));
    lines
}

/// The headline and the body.
pub fn explanation(finding: &Finding, detail: Detail) -> String {
    let mut text = headline(finding) + "\n";
    for line in body(finding, detail, Styling::Terminal) {
        text += &format!("  {line}\n");
    }
    text
}

/// The explanation, and how to get to the fixes. `fix_command` is the command line that takes a finding's id.
pub fn finding(finding: &Finding, detail: Detail, fix_command: &str) -> String {
    let mut text = explanation(finding, detail) + &fixes(finding, "", detail, fix_command);
    for symptom in &finding.symptoms {
        text += &fixes(symptom, &format!(" for {}", symptom.rule), detail, fix_command);
    }
    text
}

/// `whose` tells a symptom's fixes from those of the finding that it stands under.
fn fixes(finding: &Finding, whose: &str, detail: Detail, fix_command: &str) -> String {
    let mut text = String::new();
    let command = style(printable(format!("{fix_command} {}", finding.id))).green();
    if finding.fixes_untried {
        text += &format!("  Its fixes{whose} were not tried, among so many findings:  {command}\n");
    } else if !finding.fixes.is_empty() {
        text += &format!("  {}{whose}{}:  {command}\n", count(finding.fixes.len(), "fix"), how_tried(&finding.fixes));
    }
    if detail == Detail::Wide {
        for (index, fix) in finding.fixes.iter().enumerate() {
            let (summary, safety) = (&fix.proposal.summary, fix.proposal.safety.name());
            text += &format!("    {}\n", printable(format!("{}. {summary} ({safety}{})", index + 1, put_back(fix))));
        }
    }
    text
}

/// A fix, as one of several to choose from.
pub fn option(fix: &Fix) -> String {
    let aid = if fix.cures || !fix.put_back.is_empty() { put_back(fix) } else { ", first aid".to_owned() };
    format!("({}{aid}) {}", fix.proposal.safety.name(), fix.proposal.summary)
}

fn put_back(fix: &Fix) -> String {
    fix.put_back.first().map(|put_back| format!(", but {} puts it back", put_back.by)).unwrap_or_default()
}

/// First aid has no trial, since it leaves the finding.
fn how_tried(fixes: &[Fix]) -> &'static str {
    match fixes.iter().filter(|fix| fix.cures).count() {
        0 => ", as first aid",
        tried if tried < fixes.len() => "",
        1 => ", tried on a copy of this cluster",
        _ => ", each tried on a copy of this cluster",
    }
}

/// `2 errors, 1 warning`; empty without findings.
pub fn tally(findings: &[Finding]) -> String {
    let mut parts = Vec::new();
    for (severity, noun) in [(Severity::Error, "error"), (Severity::Warning, "warning"), (Severity::Info, "note")] {
        let number = findings.iter().filter(|finding| finding.severity == severity).count();
        if number > 0 {
            parts.push(count(number, noun));
        }
    }
    parts.join(", ")
}

/// One line for each cause.
pub fn gaps(gaps: &BTreeSet<Gap>) -> Vec<String> {
    crate::model::prose::gaps(gaps).into_iter().map(printable).collect()
}
