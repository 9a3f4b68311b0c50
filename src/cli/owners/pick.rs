//! Asks for the objects or the owner that the command line left out.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use crate::cli::prompt::{self, Picker};
use crate::cli::session::Session;
use crate::cli::terminal;
use crate::model::{Depth, ObjectRef, View};
use crate::ownership::{Case, Claim, Handle, Owner, Records, Standing, Verdict};
use crate::render;
use crate::source::Scope;

pub const HEADERS: [&str; 4] = ["NAME", "NAMESPACE", "STATUS", "OWNERS"];

/// The labels of objects that the API server makes for itself.
const BUILT_IN: [&str; 2] = ["kube-aggregator.kubernetes.io/automanaged", "kubernetes.io/bootstrapping"];

pub fn is_claimed(case: &Case) -> bool {
    case.claims.iter().any(Claim::is_exclusive)
}

/// Whether it can be transferred or released.
pub fn can_move(case: &Case) -> bool {
    case.claims.iter().any(|claim| {
        claim.is_exclusive()
            && claim.is_marked()
            && (claim.owner.installer.hand_over || claim.standing == Standing::Stale)
    })
}

/// Whether it is offered for a claim. What every cluster has hundreds of would bury the rest.
pub fn is_free(case: &Case) -> bool {
    let id = &case.id;
    let is_the_systems =
        id.name.starts_with("system:") || id.name == "kube-root-ca.crt" || id.home().starts_with("kube-");
    let is_built_in = case.object.as_ref().is_some_and(|object| BUILT_IN.iter().any(|key| object.label(key).is_some()));
    let is_only_wanted = case.verdict == Verdict::Blocked && !is_claimed(case) && case.controller.is_none();
    (case.verdict == Verdict::Unowned || is_only_wanted) && !is_the_systems && !is_built_in
}

/// The objects that `fits` accepts, in the namespace that `-n` names, or else in any. Conflicts come first.
pub async fn cases(session: &Session, fits: impl Fn(&Case) -> bool) -> Result<Vec<Case>> {
    let is_here = |case: &Case| session.namespace().is_none_or(|namespace| case.id.home() == namespace);
    let mut snapshot = session.read(Scope::Full).await?;
    let find = |view: &View| Records::read(view, &session.packs.ownership).cases(|case| is_here(case) && fits(case));
    let mut cases = session.analyse(&mut snapshot, find).await;
    render::findings::gaps(&snapshot.coverage.gaps).iter().for_each(terminal::note);
    cases.sort_by_key(|case| {
        let is_elsewhere = case.id.namespace != session.default_namespace();
        (!case.verdict.is_conflict(), case.verdict == Verdict::Unowned, is_elsewhere, case.id.namespace.is_empty())
    });
    Ok(cases)
}

pub fn with_rows<'a>(mut picker: Picker<&'a Case>, cases: &'a [Case]) -> Picker<&'a Case> {
    for case in cases {
        let id = &case.id;
        let name = format!("{}/{}", id.kind.to_lowercase(), id.name);
        let owners: Vec<String> = case.claims.iter().map(|claim| claim.owner.short()).collect();
        picker.row(case, [name.as_str(), id.namespace.as_str(), case.verdict.name(), &owners.join(",")]);
    }
    picker
}

/// Says that there is nothing to choose. `predicate` ends the sentence "No object…".
pub fn none_that(session: &Session, predicate: &str) -> String {
    let place = session.namespace().map(|name| format!(" in namespace {name}")).unwrap_or_default();
    format!("No object{place} {predicate}.")
}

/// As [`cases`], for a command that needs some. `predicate` says what `fits` asks for.
async fn candidates(session: &Session, fits: fn(&Case) -> bool, predicate: &str) -> Result<Vec<Case>> {
    terminal::require_for("TYPE/NAME")?;
    let cases = cases(session, fits).await?;
    if cases.is_empty() {
        bail!("there is nothing to choose. {}", none_that(session, predicate));
    }
    Ok(cases)
}

/// `None` if the user leaves.
pub async fn claimed_object(session: &Session) -> Result<Option<ObjectRef>> {
    let cases = candidates(session, is_claimed, "has an owner").await?;
    let picked = with_rows(Picker::new("Choose an object").with_headers(&HEADERS), &cases).one()?;
    Ok(picked.map(|case| case.id.clone()))
}

/// Which objects a hand-over can take.
#[derive(Clone, Copy)]
pub enum Offer {
    Free,
    Movable,
}

/// `None` if the user leaves.
pub async fn objects(session: &Session, offer: Offer) -> Result<Option<Vec<ObjectRef>>> {
    let cases = match offer {
        Offer::Free => candidates(session, is_free, "is without an owner").await?,
        Offer::Movable => candidates(session, can_move, "has an owner's mark that can be moved").await?,
    };
    let picked = with_rows(Picker::new("Choose objects").with_headers(&HEADERS), &cases).several()?;
    Ok((!picked.is_empty()).then(|| picked.iter().map(|case| case.id.clone()).collect()))
}

/// One of the owners that exist and do not hold the marks of `objects` yet, or one that is typed.
pub async fn owner(session: &Session, objects: &[ObjectRef]) -> Result<Option<Handle>> {
    terminal::require_for("--to KIND/NAME")?;
    let mut snapshot = session.read(Scope::AsNeeded).await?;
    let owners = session.analyse(&mut snapshot, |view| other_owners(view, session, objects)).await;
    let namespace = objects.iter().map(|id| id.namespace.as_str()).find(|namespace| !namespace.is_empty());
    let parse = |text: &str| {
        let handle: Handle = text.parse()?;
        let namespace = namespace.unwrap_or(session.default_namespace());
        handle.recipient(&session.packs.ownership, &snapshot.catalog, namespace).map_err(|why| why.to_string())?;
        Ok(handle)
    };
    loop {
        if !owners.is_empty() {
            let mut picker = Picker::new("New owner");
            for owner in &owners {
                picker.row(Some(owner), [owner.handle()]);
            }
            picker.row(None, ["another…"]);
            match picker.one()? {
                Some(Some(owner)) => return owner.handle().parse().map(Some).map_err(anyhow::Error::msg),
                Some(None) => {}
                None => return Ok(None),
            }
        }
        let hint = "ClusterExtension/NAME, BundleDeployment/NAME, helm/RELEASE or helm/NAMESPACE/RELEASE";
        let typed = prompt::text("New owner", hint, "", parse)?;
        if typed.is_some() || owners.is_empty() {
            return Ok(typed);
        }
    }
}

fn other_owners(view: &View, session: &Session, objects: &[ObjectRef]) -> BTreeSet<Owner> {
    let ownership = &session.packs.ownership;
    // Listing a kind has it fetched, so that owners which claim nothing yet are offered too.
    for kind in ownership.installers.iter().filter(|each| each.hand_over).flat_map(|each| &each.kind) {
        drop(view.list(kind, "", Depth::SelectedFields));
    }
    let records = Records::read(view, ownership);
    let found = objects.iter().filter_map(|id| view.find(id, Depth::Metadata).found());
    let cases: Vec<Case> = found.map(|object| records.case(&object.id)).collect();
    let has_all = |owner: &Owner| {
        cases.iter().all(|case| case.claims.iter().any(|claim| claim.is_marked() && claim.owner.fits(owner)))
    };
    records.owners().filter(|owner| owner.installer.hand_over && !has_all(owner)).collect()
}
