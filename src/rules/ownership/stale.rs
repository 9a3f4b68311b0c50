//! `ownership-stale`.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use super::{Words, objects_line, remark, troubled};
use crate::model::Truth;
use crate::model::prose::{listing, shell};
use crate::ownership::{Case, Claim, Owner, Records, Standing, Verdict, any_holds};
use crate::rules::{Context, Finding, Fix, Rule, Severity};

pub const RULE: Rule =
    Rule { name: "ownership-stale", manual: include_str!("../../../docs/rules/ownership-stale.md"), check };

fn check(context: &Context) -> Vec<Finding> {
    let troubled = troubled(context);
    let records = LazyCell::new(|| Records::read(context.view, &context.packs.ownership));
    let mut by_owner: BTreeMap<&Owner, (&Claim, Vec<&Case>)> = BTreeMap::new();
    for case in troubled.0.iter().filter(|case| case.verdict == Verdict::Stale) {
        // A manifest that is about to be applied may be ahead of its owner.
        let is_settled = case
            .object
            .as_deref()
            .is_some_and(|object| object.deleted.is_none() && (object.from_server || !context.view.is_of_cluster()));
        for claim in case.with(Standing::Stale).filter(|_| is_settled) {
            by_owner.entry(&claim.owner).or_insert((claim, Vec::new())).1.push(case);
        }
    }
    let findings = by_owner.into_values().map(|(claim, cases)| {
        let mut finding = describe(claim, &cases);
        if context.wants_fixes {
            finding.fixes.extend(clean_up(&records, &claim.owner, &cases));
        }
        finding
    });
    findings.collect()
}

fn describe(claim: &Claim, cases: &[&Case]) -> Finding {
    let objects: Vec<_> = cases.iter().map(|case| case.id.clone()).collect();
    let (Words { subject, is, it, .. }, owner) = (Words::of(&objects), &claim.owner);
    let is_gone = claim.exists == Truth::False;
    let why = if is_gone { "no longer exists".into() } else { format!("no longer lists {it}") };
    let is_kept = |case: &&Case| {
        case.object.as_deref().is_some_and(|object| claim.owners().any(|each| any_holds(&each.installer.keeps, object)))
    };
    let severity = if cases.iter().all(is_kept) { Severity::Info } else { Severity::Warning };
    let message = format!("{subject} {is} marked as belonging to {owner}, which {why}");
    let mut finding = Finding::new(&RULE, owner.handle(), severity, message);

    finding.details.extend(objects_line(&objects));
    let mut holders: Vec<&Owner> = cases.iter().filter_map(|case| holder(case)).collect();
    holders.sort();
    holders.dedup();
    if !holders.is_empty() {
        finding.details.push(format!("Now installed by {}.", listing(&holders, 3)));
    } else if severity == Severity::Info {
        finding
            .details
            .push(format!("Kept on purpose. Only an owner of the same name can adopt {it} as things stand."));
    } else {
        finding
            .details
            .push(format!("Nothing updates or removes {it}, and an installer that checks marks will not adopt {it}."));
    }
    if is_gone && owner.installer.kind.is_none() {
        finding.details.push("Assumes that its record would be kept in this cluster.".into());
    }
    if objects.len() > 1 {
        let command = shell(["kubectl", "extguard", "owners", "list", "-A", "--owner", &owner.handle()]);
        finding.advice.push(format!("To list them: {command}"));
    }
    finding.objects = objects;
    finding
}

fn holder(case: &Case) -> Option<&Owner> {
    case.claims.iter().find(|claim| claim.holds()).map(|claim| &claim.owner)
}

fn clean_up(records: &Records, stale: &Owner, cases: &[&Case]) -> Option<Fix> {
    let leaves = |claim: &Claim| claim.owner == *stale;
    let first = holder(cases.first()?).filter(|owner| owner.installer.hand_over);
    match first.filter(|_| cases.iter().all(|case| holder(case) == first)) {
        Some(heir) => remark(records, cases, leaves, Some(heir), format!("Leave only the marks of {heir}")),
        None => {
            let fix = remark(records, cases, leaves, None, format!("Remove the marks of {stale}"))?;
            let is_orphaned = cases.iter().any(|case| holder(case).is_none());
            Some(if is_orphaned {
                fix.noting(format!("a new {stale} would have to claim its objects first"))
            } else {
                fix
            })
        }
    }
}
