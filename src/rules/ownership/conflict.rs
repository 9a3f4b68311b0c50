//! `ownership-conflict`.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use super::{Words, objects_line, remark, takeover, troubled};
use crate::model::Truth;
use crate::model::prose::{kubectl, listing};
use crate::ownership::{Case, Claim, Owner, Records, Standing, Verdict, any_holds};
use crate::rules::{Context, Finding, Fix, Rule, Severity};
use crate::waits::deletion::is_spared_by;

pub const RULE: Rule =
    Rule { name: "ownership-conflict", manual: include_str!("../../../docs/rules/ownership-conflict.md"), check };

fn check(context: &Context) -> Vec<Finding> {
    let troubled = troubled(context);
    let records = LazyCell::new(|| Records::read(context.view, &context.packs.ownership));
    let mut by_rivals: BTreeMap<Vec<&Owner>, Vec<&Case>> = BTreeMap::new();
    for case in troubled.0.iter().filter(|case| matches!(case.verdict, Verdict::Disputed | Verdict::Contested)) {
        by_rivals.entry(case.with(Standing::Contender).map(|claim| &claim.owner).collect()).or_default().push(case);
    }
    let mut findings = takeover::check(&RULE, context, &troubled.0, &records);
    for (rivals, cases) in by_rivals {
        let Some(mut finding) = describe(context, &rivals, &cases) else { continue };
        if context.wants_fixes && finding.severity < Severity::Error {
            finding.fixes.extend(give_back(&records, &cases));
        }
        findings.push(finding);
    }
    findings
}

fn describe(context: &Context, rivals: &[&Owner], cases: &[&Case]) -> Option<Finding> {
    let example = cases.iter().find(|case| case.verdict == Verdict::Contested).or(cases.first())?;
    let is_certain = example.verdict == Verdict::Contested;
    let objects: Vec<_> = cases.iter().map(|case| case.id.clone()).collect();
    let Words { subject, is, this, it } = Words::of(&objects);

    // The one that has lost the mark and still acts is the surprise.
    let mut claims: Vec<&Claim> = example.with(Standing::Contender).collect();
    let spares = |claim: &Claim| {
        claim.owner.installer.says.deletes.is_some()
            && example.object.as_deref().is_some_and(|object| is_spared_by(context.packs, claim, object))
    };
    claims.sort_by_key(|claim| (!claim.holds(), spares(claim), claim.is_marked()));
    let worst = |claim: &Claim, object: &str| {
        let mut effects = claim.effects(object).into_iter().filter(|_| claim.holds());
        // It may be in the other one's manifest only, so a deletion is neither certain nor ruled out.
        let is_kept = example.object.as_deref().is_some_and(|object| any_holds(&claim.owner.installer.keeps, object));
        if is_kept || spares(claim) { effects.next_back() } else { effects.next() }
    };
    let ending = claims.iter().find_map(|claim| worst(claim, this)).unwrap_or_else(|| "the marks disagree".into());
    let has_namesake = |owner: &Owner| rivals.iter().any(|other| *other != owner && other.short() == owner.short());
    let name = |owner: &Owner| if has_namesake(owner) { owner.handle() } else { owner.short() };
    let cause = listing(rivals.iter().map(|owner| owner.handle()), usize::MAX);
    let message = format!("{subject} {is} claimed by {}: {ending}", listing(rivals.iter().map(|owner| name(owner)), 2));
    let mut finding = Finding::new(&RULE, cause, Severity::error_if(is_certain), message);

    finding.details.extend(objects_line(&objects));
    for (index, claim) in claims.iter().enumerate() {
        // The message has said what the first will do.
        let effect = worst(claim, it).filter(|_| index > 0).map(|effect| format!("; {effect}"));
        finding.details.push(claim.grounds() + &effect.unwrap_or_default());
    }
    for rival in rivals {
        let mut own = cases.iter().flat_map(|case| &case.claims).filter(|claim| claim.owner == **rival);
        if let Some(complaint) = own.find_map(Claim::complaint) {
            finding.details.push(format!("{rival} is stuck on this, and reports: {complaint}"));
            finding.affected.extend(rival.id());
        }
    }
    let is_kept = |case: &&&Case| {
        case.object
            .as_deref()
            .is_some_and(|object| claims.iter().any(|it| any_holds(&it.owner.installer.keeps, object)))
    };
    let kept: Vec<_> = cases.iter().filter(is_kept).map(|case| &case.id).collect();
    if !kept.is_empty() && kept.len() < cases.len() {
        finding.details.push(format!("Marked to outlive an uninstall: {}", listing(kept, 6)));
    }
    if !is_certain {
        finding.details.push("Assumes that the mark is meant, and that this is no hand-over under way.".into());
    }
    finding.advice.push(format!("Leave {it} to one owner. The evidence: {}", show_command(example)));
    let mut told = Vec::new();
    for claim in claims.iter().filter(|claim| claim.listed == Truth::True) {
        if !told.contains(&&claim.owner.installer) {
            told.push(&claim.owner.installer);
            finding.advice.extend(claim.let_go(it).map(|way| format!("To make {} let go, {way}", name(&claim.owner))));
        }
    }
    finding.objects = objects;
    Some(finding)
}

fn show_command(case: &Case) -> String {
    kubectl("extguard owners show", &case.id, &[])
}

/// Where one owner alone acts on the objects, the marks can be made to say so.
fn give_back(records: &Records, cases: &[&Case]) -> Option<Fix> {
    let holder = &cases.first()?.claims.iter().find(|claim| claim.listed == Truth::True)?.owner;
    let rivals = || cases.iter().flat_map(|case| case.with(Standing::Contender));
    if !rivals()
        .all(|claim| claim.owner.installer.hand_over && (claim.listed == Truth::True) == (claim.owner == *holder))
    {
        return None;
    }
    let leaves = |claim: &Claim| claim.standing == Standing::Contender && claim.owner != *holder;
    let it = if cases.len() == 1 { "it" } else { "them" };
    let fix =
        remark(records, cases, leaves, Some(holder), format!("Give the marks back to {holder}, which lists {it}"))?;
    Some(fix.noting("if this was a hand-over under way, it has to be made again"))
}
