//! The part of `ownership-conflict` that looks ahead: a manifest given with `--with` names someone else's object.

use std::collections::BTreeMap;
use std::ops::Deref;

use super::{Words, objects_line};
use crate::model::prose::kubectl;
use crate::model::{Object, ObjectRef, Truth};
use crate::ownership::{Case, Claim, Owner, Records, marks};
use crate::rules::{Context, Finding, Rule, Severity};

/// Whom a manifest would install the object for.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Taker {
    Marked(Owner),
    /// It names another owner in a label that holds the present one's name.
    Hinted(String),
    Unnamed,
}

pub fn check<'a>(
    rule: &Rule,
    context: &Context,
    cases: &[Case],
    records: &impl Deref<Target = Records<'a>>,
) -> Vec<Finding> {
    let mut taken: BTreeMap<(&Owner, Taker), (&Claim, Vec<ObjectRef>)> = BTreeMap::new();
    let mut upgraded: Vec<&Owner> = Vec::new();
    for case in cases {
        let manifest = context.view.snapshot.get(&case.id).and_then(|object| object.manifest.as_deref());
        let Some((manifest, live)) = manifest.zip(case.object.as_deref()) else { continue };
        let claims: Vec<&Claim> = case.claims.iter().filter(|claim| claim.is_exclusive()).collect();
        let present = claims.iter().max_by_key(|claim| (claim.holds(), claim.exists, claim.is_marked()));
        match present.map(|present| (present, taker(records, manifest, live, &claims))) {
            Some((present, Some(taker))) => {
                taken.entry((&present.owner, taker)).or_insert((present, Vec::new())).1.push(case.id.clone());
            }
            Some((present, None)) => upgraded.push(&present.owner),
            None => {}
        }
    }
    // Where one manifest is shown to be an owner's own, so are those beside it that name nobody.
    taken.retain(|(owner, taker), _| *taker != Taker::Unnamed || !upgraded.contains(owner));
    taken.into_iter().filter_map(|((_, taker), (present, objects))| describe(rule, present, &taker, objects)).collect()
}

/// `None` if the manifest is a present owner's own.
fn taker(records: &Records, manifest: &Object, live: &Object, claims: &[&Claim]) -> Option<Taker> {
    let present = || claims.iter().flat_map(|claim| claim.owners());
    let mut marked = marks::read(records.ownership, manifest);
    marked.retain(|owner| !owner.installer.shared);
    if !marked.is_empty() {
        let is_present = |new: &Owner| present().any(|old| old.fits(new) || records.drives(old, new) == Truth::True);
        // Beside a present owner's mark, that of another installer is a layer or a leftover.
        let displaces = |new: &Owner| present().any(|old| old.installer == new.installer);
        let is_own = marked.iter().any(is_present);
        return marked.into_iter().find(|new| !is_present(new) && (!is_own || displaces(new))).map(Taker::Marked);
    }
    let mut hinted = None;
    for (owner, key) in present().flat_map(|owner| owner.installer.hint_labels.iter().map(move |key| (owner, key))) {
        match (manifest.label(key), live.label(key)) {
            (Some(new), old) if owner.name == new || old == Some(new) => return None,
            (Some(new), Some(old)) if owner.name == old => hinted = Some(format!("{key}={new}")),
            _ => {}
        }
    }
    Some(hinted.map_or(Taker::Unnamed, Taker::Hinted))
}

fn describe(rule: &Rule, present: &Claim, taker: &Taker, objects: Vec<ObjectRef>) -> Option<Finding> {
    let Words { subject, it, .. } = Words::of(&objects);
    let (owner, is_gone) = (&present.owner, present.exists == Truth::False);
    let (verb, name) = match taker {
        Taker::Marked(new) => ("take", format!(" for {new}")),
        Taker::Hinted(label) => ("take", format!(" for {label}")),
        // The stale mark has a finding of its own.
        Taker::Unnamed if is_gone => return None,
        Taker::Unnamed => ("overwrite", String::new()),
    };
    let message = format!("applying the manifests would {verb} {subject}{name}, though {owner} owns {it}");
    let severity = Severity::error_if(!is_gone && *taker != Taker::Unnamed);
    let mut finding = Finding::new(rule, format!("{} taken{name}", owner.handle()), severity, message);
    finding.details.extend(objects_line(&objects));
    if is_gone {
        finding.details.push(format!("{owner} no longer exists, but installers go by its mark."));
    } else {
        finding.details.push(format!("{}; even afterwards, {}", present.grounds(), present.effects(it).first()?));
    }
    if *taker == Taker::Unnamed {
        finding.details.push(format!("Assumes that the manifests, which name no owner, are not those of {owner}."));
    }
    if let Taker::Marked(new) = taker
        && new.installer.hand_over
        && owner.installer.hand_over
    {
        let command = kubectl("extguard owners transfer", objects.first()?, &["--to", &new.handle()]);
        finding.advice.push(format!("If that is meant, hand {it} over first: {command}"));
    }
    finding.objects = objects;
    Some(finding)
}
