//! Asks for the object or the owner that the command line left out.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use dialoguer::Input;
use dialoguer::theme::ColorfulTheme;

use crate::cli::session::Session;
use crate::cli::terminal;
use crate::cli::write::answered;
use crate::model::prose::listing;
use crate::model::{Depth, ObjectRef};
use crate::ownership::{Case, Handle, Owner, Records};
use crate::source::Scope;

/// One of the objects that `fits` accepts, in the namespace that `-n` names, or else in any.
pub async fn object(session: &Session, fits: impl Fn(&Case) -> bool) -> Result<Option<Case>> {
    if !terminal::is_interactive() {
        bail!("TYPE/NAME is missing, and there is no terminal to ask on");
    }
    let is_here = |case: &Case| session.namespace().is_none_or(|namespace| case.id.home() == namespace);
    let mut snapshot = session.read(Scope::Full).await?;
    let mut cases = session
        .analyse(&mut snapshot, |view| {
            Records::read(view, &session.packs.ownership).cases(|case| is_here(case) && fits(case))
        })
        .await;
    cases.sort_by_key(|case| (!case.verdict.is_conflict(), case.id.namespace != session.default_namespace()));
    let line = |case: &Case| {
        let owners = listing(case.claims.iter().map(|claim| &claim.owner), 3);
        format!("{}   {owners}", case.id).trim_end().to_owned()
    };
    let chosen = terminal::pick("an object", &cases.iter().map(line).collect::<Vec<String>>())?;
    Ok(chosen.and_then(|index| cases.into_iter().nth(index)))
}

/// One of the owners that exist and do not hold the marks of `objects` yet, or one that is typed.
pub async fn owner(session: &Session, objects: &[ObjectRef]) -> Result<Option<Handle>> {
    if !terminal::is_interactive() {
        bail!("--to KIND/NAME is missing, and there is no terminal to ask on");
    }
    let ownership = &session.packs.ownership;
    let mut snapshot = session.read(Scope::AsNeeded).await?;
    let owners: BTreeSet<Owner> = session
        .analyse(&mut snapshot, |view| {
            let kinds = ownership.installers.iter().filter(|each| each.hand_over).flat_map(|each| &each.kind);
            kinds.for_each(|kind| drop(view.list(kind, "", Depth::SelectedFields)));
            let records = Records::read(view, ownership);
            let found = objects.iter().filter_map(|id| view.find(id, Depth::Metadata).found());
            let cases: Vec<Case> = found.map(|object| records.case(&object.id)).collect();
            let has_all = |owner: &Owner| {
                cases.iter().all(|case| case.claims.iter().any(|claim| claim.is_marked() && claim.owner.fits(owner)))
            };
            records.owners().filter(|owner| owner.installer.hand_over && !has_all(owner)).collect()
        })
        .await;
    let handles: Vec<String> = owners.iter().map(Owner::handle).collect();
    if !handles.is_empty() {
        let choices: Vec<&str> = handles.iter().map(String::as_str).chain(["another…"]).collect();
        let Some(index) = terminal::pick("the new owner", &choices)? else { return Ok(None) };
        if let Some(handle) = handles.get(index) {
            return handle.parse().map(Some).map_err(anyhow::Error::msg);
        }
    }
    let theme = ColorfulTheme::default();
    answered(Input::<Handle>::with_theme(&theme).with_prompt("The new owner, as KIND/NAME").interact_text()).map(Some)
}
