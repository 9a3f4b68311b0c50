//! The menu's owners: pick objects, and hand them over.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::{CommandLine, Menu};
use crate::cli::owners::pick;
use crate::cli::prompt::Picker;
use crate::cli::session::Session;
use crate::cli::terminal;
use crate::model::ObjectRef;
use crate::model::prose::{count, listing};
use crate::ownership::{Case, Owner};
use crate::render;
use crate::report::owners::Claimed;

pub async fn browse(menu: &Menu) -> Result<()> {
    let mut last: Option<ObjectRef> = None;
    loop {
        let session = menu.session().await?;
        let cases = pick::cases(&session, |case| pick::is_claimed(case) || pick::is_free(case)).await?;
        if cases.is_empty() {
            terminal::note(pick::none_that(&session, "has an owner, or could be given one"));
            return Ok(());
        }
        // Reading every object can take long, so the list is read again only after an action.
        loop {
            let mut list = pick::with_rows(menu.list("Objects", &pick::HEADERS), &cases);
            list.start_at(|case| Some(&case.id) == last.as_ref());
            let chosen = list.several()?;
            let Some(first) = chosen.first() else { return Ok(()) };
            last = Some(first.id.clone());
            describe(&chosen);
            if hand_over(menu, &session, &chosen).await? {
                break;
            }
        }
    }
}

fn describe(chosen: &[&Case]) {
    if let [only] = chosen {
        return terminal::show(&render::owners::describe(&Claimed::of(only)));
    }
    // The preview names each of them.
    let owners: BTreeSet<&Owner> = chosen.iter().flat_map(|case| &case.claims).map(|claim| &claim.owner).collect();
    let claimants = if owners.is_empty() { "nobody".to_owned() } else { listing(owners, 4) };
    terminal::note(format!("{}, claimed by {claimants}", count(chosen.len(), "object")));
}

/// False if the user goes back, or no action fits.
async fn hand_over(menu: &Menu, session: &Session, chosen: &[&Case]) -> Result<bool> {
    let objects: Vec<ObjectRef> = chosen.iter().map(|case| case.id.clone()).collect();
    loop {
        let mut actions = Picker::new("Action");
        if chosen.iter().all(|case| pick::can_move(case)) {
            actions.row("transfer", ["transfer", "Move to another owner"]);
            actions.row("release", ["release", "Take the owner's marks off"]);
        } else if chosen.iter().all(|case| pick::is_free(case)) {
            actions.row("claim", ["claim", "Give to an owner"]);
        } else if chosen.len() == 1 {
            terminal::note("No action applies: it bears no mark that extguard can move. Change it at its source.");
            return Ok(false);
        } else {
            terminal::note("No action applies to all of these: each must have a mark that can be moved, or no owner.");
            return Ok(false);
        }
        let Some(verb) = actions.one()? else { return Ok(false) };
        let mut recipient = None;
        if verb != "release" {
            let Some(owner) = pick::owner(session, &objects).await? else { continue };
            recipient = Some(owner.to_string());
        }
        for (namespace, names) in by_namespace(&objects) {
            let words = ["owners", verb].map(String::from).into_iter().chain(names);
            let mut command = CommandLine::new(words).in_namespace(namespace);
            if let Some(recipient) = &recipient {
                command = command.flag("--to", recipient);
            }
            if !menu.act(&command).await {
                break;
            }
        }
        return Ok(true);
    }
}

/// A command names objects of one namespace. Those that are in none go with the first.
fn by_namespace(objects: &[ObjectRef]) -> BTreeMap<&str, Vec<String>> {
    let namespaces = objects.iter().map(|id| id.namespace.as_str());
    let first = namespaces.filter(|namespace| !namespace.is_empty()).min().unwrap_or_default();
    let mut groups: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for id in objects {
        let namespace = if id.namespace.is_empty() { first } else { id.namespace.as_str() };
        groups.entry(namespace).or_default().push(id.type_and_name());
    }
    groups
}
