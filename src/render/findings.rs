//! Findings and gaps, for people.

use std::collections::{BTreeMap, BTreeSet};

use console::style;

use super::{printable, tree};
use crate::model::Gap;
use crate::model::prose::{count, listing};
use crate::rules::{Finding, Severity};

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

/// The headline, the chain, the victims and the advice. `wide` cuts no list short.
pub fn explanation(finding: &Finding, wide: bool) -> String {
    let mut lines = tree::draw(&finding.chain);
    lines.extend(finding.details.iter().map(printable));
    if !finding.affected.is_empty() {
        lines.push(printable(format!("Affected: {}", listing(&finding.affected, if wide { usize::MAX } else { 5 }))));
    }
    lines.extend(finding.advice.iter().map(printable));
    lines.iter().fold(headline(finding) + "\n", |text, line| text + "  " + line + "\n")
}

/// The explanation, and how to get to the fixes. `fix_command` is the command line that takes a finding's id.
pub fn finding(finding: &Finding, wide: bool, fix_command: &dyn Fn(&str) -> String) -> String {
    let mut text = explanation(finding, wide);
    let command = style(printable(fix_command(&finding.id))).green();
    if finding.fixes_untried {
        text += &format!("  Its fixes were not tried, among so many findings:  {command}\n");
    } else if !finding.fixes.is_empty() {
        let tried = match finding.fixes.as_slice() {
            fixes if !fixes.iter().any(|fix| fix.cures) => ", as first aid",
            [_] => ", tried on a copy of this cluster",
            fixes if fixes.iter().all(|fix| fix.cures) => ", each tried on a copy of this cluster",
            _ => "",
        };
        text += &format!("  {}{tried}:  {command}\n", count(finding.fixes.len(), "fix"));
    }
    for (index, fix) in finding.fixes.iter().enumerate().filter(|_| wide) {
        text += &format!("    {}. {} ({})\n", index + 1, printable(&fix.summary), fix.safety.name());
    }
    text
}

/// `2 errors, 1 warning`; empty without findings.
pub fn tally(findings: &[Finding]) -> String {
    let counts = [(Severity::Error, "error"), (Severity::Warning, "warning"), (Severity::Info, "note")]
        .map(|(severity, noun)| (findings.iter().filter(|finding| finding.severity == severity).count(), noun));
    counts
        .iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, noun)| count(*number, noun))
        .collect::<Vec<_>>()
        .join(", ")
}

/// One line for each cause.
pub fn gaps(gaps: &BTreeSet<Gap>) -> Vec<String> {
    let mut by_reason: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for gap in gaps {
        by_reason.entry(&gap.reason).or_default().push(&gap.resource);
    }
    by_reason
        .iter()
        .map(|(reason, resources)| printable(format!("Could not read {}: {reason}", listing(resources, 6))))
        .collect()
}
