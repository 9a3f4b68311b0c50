//! Runs the rules, tries their fixes on copies of the snapshot, and ranks those that work.

mod baseline;
mod ignore;
mod movement;
mod refusals;
mod trial;

use std::cmp::Reverse;
use std::collections::HashMap;

pub use baseline::{Baseline, Novelty, Suppressor};
pub use ignore::{IGNORE, is_ignored};
pub use refusals::clear_the_way;
pub use trial::{Outcome, try_plan};

use crate::rules::{self, Context, Finding};

/// Every finding that no annotation ignores, the gravest first, without fixes.
pub fn findings(context: &Context) -> Vec<Finding> {
    let mut findings = unfiltered(context);
    findings.retain(|finding| !is_ignored(context.view.snapshot, finding));
    findings
}

/// As [`findings`], with the ignored ones too.
pub fn unfiltered(context: &Context) -> Vec<Finding> {
    let mut findings = run_rules(&Context { wants_fixes: false, ..*context });
    findings.iter_mut().for_each(|finding| finding.fixes.clear());
    findings
}

/// As [`findings`], with the fixes that passed their trial.
pub fn check(context: &Context) -> Vec<Finding> {
    check_where(context, |_| true)
}

/// As [`check`], but only the findings that `wanted` accepts get fixes.
pub fn check_where(context: &Context, wanted: impl Fn(&Finding) -> bool) -> Vec<Finding> {
    let mut findings = run_rules(&Context { wants_fixes: true, ..*context });
    let before = trial::Before::of(&findings);
    findings.retain(|finding| !is_ignored(context.view.snapshot, finding));
    for finding in &mut findings {
        let candidates = std::mem::take(&mut finding.fixes);
        if wanted(finding) {
            trial::keep_working_fixes(context, &before, finding, candidates);
        }
    }
    findings
}

fn run_rules(context: &Context) -> Vec<Finding> {
    let mut findings: Vec<Finding> = Vec::new();
    for rule in rules::all() {
        let mut found = (rule.check)(context);
        found.sort_by(|a, b| (&a.objects, &a.fingerprint).cmp(&(&b.objects, &b.fingerprint)));
        findings.extend(found);
    }
    findings.sort_by_key(|finding| Reverse(finding.severity));
    let mut uses: HashMap<String, usize> = HashMap::new();
    for finding in &findings {
        *uses.entry(finding.id.clone()).or_default() += 1;
    }
    for finding in findings.iter_mut().filter(|finding| uses.get(&finding.id) > Some(&1)) {
        finding.id.clone_from(&finding.fingerprint);
    }
    findings
}
