//! Runs the rules, tries their fixes on copies of the snapshot, and ranks those that work.

mod focus;
mod ignore;
mod lasting;
mod movement;
mod offer;
mod order;
mod refusals;
mod trial;
mod unattended;

use std::cmp::Reverse;
use std::collections::HashMap;

pub use ignore::is_ignored;
pub use refusals::bypass_broken_admission;
pub use trial::{Outcome, try_plan};

use crate::model::Snapshot;
pub use crate::rules::IGNORE;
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
    for finding in &mut findings {
        finding.fixes.clear();
    }
    findings
}

/// As [`findings`], with the fixes that passed their trial, for as many as an overview can afford.
pub fn check(context: &Context) -> Vec<Finding> {
    check_where(context, affordable(context.view.snapshot), |_| true)
}

/// For how many findings an overview tries fixes. A trial can cost as much as an analysis of the whole cluster, and a
/// count, unlike a clock, gives the same report on every run.
pub fn affordable(snapshot: &Snapshot) -> usize {
    /// How many objects all trials together may look at.
    const BUDGET: usize = 1_000_000;
    /// An object in deletion is followed to its controllers and dependents, which costs as much as this many others.
    const WEIGHT_OF_A_DELETION: usize = 20;
    const MIN_FINDINGS: usize = 3;

    let weights = snapshot.objects().map(|object| if object.deleted.is_some() { WEIGHT_OF_A_DELETION } else { 1 });
    (BUDGET / weights.sum::<usize>().max(1)).max(MIN_FINDINGS)
}

/// As [`findings`], with fixes for the gravest `most` of the findings that `wanted` accepts and that may have any.
pub fn check_where(context: &Context, most: usize, wanted: impl Fn(&Finding) -> bool) -> Vec<Finding> {
    let snapshot = context.view.snapshot;
    let mut findings =
        unfiltered_with_fixes(context, most, |finding| !is_ignored(snapshot, finding) && wanted(finding));
    findings.retain(|finding| !is_ignored(snapshot, finding));
    findings
}

/// As [`check_where`], with the ignored ones too.
pub fn unfiltered_with_fixes(context: &Context, most: usize, wanted: impl Fn(&Finding) -> bool) -> Vec<Finding> {
    let mut findings = run_rules(&Context { wants_fixes: true, ..*context });
    let before = trial::Severities::of(&findings);
    let mut tried = 0;
    for finding in &mut findings {
        let candidates = std::mem::take(&mut finding.fixes);
        if candidates.is_empty() || !wanted(finding) {
            continue;
        }
        if tried < most {
            tried += 1;
            offer::keep_working_fixes(context, &before, finding, candidates);
        } else {
            finding.fixes_untried = true;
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
    lengthen_shared_ids(&mut findings);
    // A trial only compares findings.
    if context.focus.is_some() { findings } else { order::causes_first(context.view, findings) }
}

/// Findings whose short ids collide go by their whole fingerprints.
fn lengthen_shared_ids(findings: &mut [Finding]) {
    let mut uses: HashMap<String, usize> = HashMap::new();
    for finding in findings.iter() {
        *uses.entry(finding.id.clone()).or_default() += 1;
    }
    for finding in findings {
        if uses.get(&finding.id).is_some_and(|uses| *uses > 1) {
            finding.id.clone_from(&finding.fingerprint);
        }
    }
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
