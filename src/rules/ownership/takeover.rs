//! The part of `ownership-conflict` that looks ahead: a manifest given with `--with` names someone else's object.

use std::collections::BTreeMap;
use std::ops::Deref;

use super::{Words, objects_line};
use crate::model::prose::{kubectl, shell};
use crate::model::{Object, ObjectRef, Text, Truth};
use crate::ownership::{Case, Claim, Owner, Records, marks};
use crate::rules::{Context, Finding, Rule, Severity};
use crate::waits::deletion::deletes_only_marked;

/// Whom a manifest would install the object for.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Taker {
    Marked(Owner),
    /// It names another owner in a label that holds the present one's name.
    Hinted(String),
    /// A release of the present one's name, in this other namespace.
    Namesake(Text),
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
            Some((present, None)) => match other_home(context, cases, manifest, &present.owner) {
                Some(home) => {
                    let key = (&present.owner, Taker::Namesake(home));
                    taken.entry(key).or_insert((present, Vec::new())).1.push(case.id.clone());
                }
                None => upgraded.push(&present.owner),
            },
            None => {}
        }
    }
    // Where one manifest is shown to be an owner's own, so are those beside it that name nobody.
    taken.retain(|(owner, taker), _| *taker != Taker::Unnamed || !upgraded.contains(owner));
    taken
        .into_iter()
        .filter_map(|((_, taker), (present, objects))| describe(rule, context, present, &taker, objects))
        .collect()
}

/// Where the manifests go, if that shows them to be another release than the one whose name they bear. A rendered
/// chart names its release, but only its objects' namespaces say where that is.
fn other_home(context: &Context, cases: &[Case], manifest: &Object, present: &Owner) -> Option<Text> {
    let is_release = present.installer.kind.is_none() && !present.namespace.is_empty();
    if !is_release || !marks::read(&context.packs.ownership, manifest).is_empty() {
        return None;
    }
    let laid_over = &context.view.snapshot.laid_over;
    let homes: Vec<&Text> = laid_over.iter().map(|id| &id.namespace).filter(|home| !home.is_empty()).collect();
    // A release may install into other namespaces than its own. Then some of what it has there is upgraded.
    let mut held = cases.iter().filter(|case| laid_over.contains(&case.id) && !case.id.namespace.is_empty());
    let is_upgrade = held.any(|case| case.claims.iter().any(|claim| claim.owner == *present));
    if is_upgrade || homes.contains(&&present.namespace) {
        return None;
    }
    homes.into_iter().min().cloned()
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

fn describe(
    rule: &Rule,
    context: &Context,
    present: &Claim,
    taker: &Taker,
    objects: Vec<ObjectRef>,
) -> Option<Finding> {
    let Words { subject, it, .. } = Words::of(&objects);
    let (owner, is_gone) = (&present.owner, present.exists == Truth::False);
    let (verb, name) = match taker {
        Taker::Marked(new) => ("take", format!(" for {new}")),
        Taker::Hinted(label) => ("take", format!(" for {label}")),
        Taker::Namesake(home) => ("take", format!(" for {}", Owner::new(&owner.installer, home, &owner.name))),
        // The stale mark has a finding of its own.
        Taker::Unnamed if is_gone => return None,
        Taker::Unnamed => ("overwrite", String::new()),
    };
    let message = format!("applying the manifests would {verb} {subject}{name}, though {owner} owns {it}");
    // A chart that is rendered without a namespace goes to `default`, which may be an oversight.
    let is_doubtful = *taker == Taker::Unnamed || *taker == Taker::Namesake("default".into());
    let severity = Severity::error_if(!is_gone && !is_doubtful);
    let mut finding = Finding::new(rule, format!("{} taken{name}", owner.handle()), severity, message);
    finding.details.extend(objects_line(&objects));
    if is_gone {
        finding.details.push(format!("{owner} no longer exists, but installers go by its mark."));
    } else {
        let effects = present.effects(it);
        let effect = if deletes_only_marked(context.packs, owner) { effects.last() } else { effects.first() };
        finding.details.push(format!("{}; even afterwards, {}", present.grounds(), effect?));
    }
    if *taker == Taker::Unnamed {
        finding.details.push(format!("Assumes that the manifests, which name no owner, are not those of {owner}."));
    }
    if let Taker::Namesake(home) = taker {
        finding.details.push(format!("The manifests go to namespace {home}, and none to {}.", owner.namespace));
    }
    if matches!(taker, Taker::Namesake(_) | Taker::Unnamed) && owner.installer.is_called("release") {
        let flag = shell(["--release", &format!("{}/{}", owner.namespace, owner.name)]);
        finding.advice.push(format!("If they are an upgrade of {owner}, say so: {flag}"));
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
