//! Runs the rules, tries their fixes on copies of the snapshot, and ranks those that work.

mod baseline;
mod ignore;
mod movement;
mod refusals;
mod trial;
mod unattended;

use std::cmp::Reverse;
use std::collections::HashMap;

pub use baseline::{Baseline, Novelty, Suppressor};
pub use ignore::{IGNORE, is_ignored};
pub use refusals::bypass_broken_admission;
pub use trial::{Outcome, try_plan};

use crate::model::Snapshot;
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

/// As [`findings`], with the fixes that passed their trial, for as many as an overview can afford.
pub fn check(context: &Context) -> Vec<Finding> {
    check_where(context, affordable(context.view.snapshot), |_| true)
}

/// For how many findings an overview tries fixes. A trial can cost as much as an analysis of the whole cluster, and a
/// count, unlike a clock, gives the same report on every run.
pub fn affordable(snapshot: &Snapshot) -> usize {
    let weight: usize = snapshot.objects().map(|object| if object.deleted.is_some() { 20 } else { 1 }).sum();
    (1_000_000 / weight.max(1)).max(3)
}

/// As [`findings`], with fixes for the gravest `most` of the findings that `wanted` accepts and that may have any.
pub fn check_where(context: &Context, mut most: usize, wanted: impl Fn(&Finding) -> bool) -> Vec<Finding> {
    let mut findings = run_rules(&Context { wants_fixes: true, ..*context });
    let before = trial::Before::of(&findings);
    findings.retain(|finding| !is_ignored(context.view.snapshot, finding));
    for finding in &mut findings {
        let candidates = std::mem::take(&mut finding.fixes);
        if candidates.is_empty() || !wanted(finding) {
            continue;
        }
        finding.fixes_untried = most == 0;
        if let Some(rest) = most.checked_sub(1) {
            most = rest;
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;

    #[test]
    fn findings_beyond_the_limit_are_reported_and_say_that_their_fixes_were_not_tried() {
        let leftover = |name| {
            format!(
                "{{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {{name: v1.{name}.example.com, uid: {name}}},
                  spec: {{service: {{namespace: gone, name: {name}}}}}}}"
            )
        };
        let snapshot = fixture::snapshot(&["a", "b", "c"].map(leftover).join("\n---\n"));
        let outline = |most| -> Vec<_> {
            let findings = fixture::analyse(&snapshot, |context| check_where(context, most, |_| true));
            findings.iter().map(|finding| (finding.fixes.len(), finding.fixes_untried)).collect()
        };
        assert_eq!(outline(2), [(1, false), (1, false), (0, true)]);
        assert_eq!(outline(affordable(&snapshot)), [(1, false); 3]);
    }
}
