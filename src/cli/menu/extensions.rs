//! The menu's ExtensionConfigs.

use anyhow::Result;

use super::{CommandLine, Menu};
use crate::cli::extensions::{guide, sentence};
use crate::cli::prompt::Picker;
use crate::cli::terminal;
use crate::model::LabelSelector;
use crate::render::{self, extensions::configs};
use crate::report::extensions::{Extension, Extensions};
use crate::source::Scope;
use crate::workflows::extensions::{find, none_found};

pub async fn browse(menu: &Menu) -> Result<()> {
    let mut last_name = String::new();
    loop {
        let session = menu.session().await?;
        let mut snapshot = session.read(Scope::AsNeeded).await?;
        let report = session.analyse(&mut snapshot, |view| Extensions::list(view, &LabelSelector::default())).await;
        render::findings::gaps(&report.gaps).iter().for_each(terminal::note);
        let mut list = menu.list("ExtensionConfig", &["NAME", "STATUS", "CLUSTERS", "ADDRESS"]);
        for each in &report.extensions {
            list.row(&each.name, [&each.name, &configs::status(each), &each.clusters.len().to_string(), &each.address]);
        }
        for name in report.stale.iter().flatten() {
            list.row(name, [name, "Deleted, but still called"]);
        }
        if list.is_empty() {
            terminal::note(sentence(&none_found(&snapshot)));
            return Ok(());
        }
        list.start_at(|name| **name == last_name);
        let Some(name) = list.one()? else { return Ok(()) };
        let command = match report.extensions.iter().find(|each| each.name == *name) {
            Some(extension) => choose_action(menu, extension).await?,
            None => choose_eviction(name)?,
        };
        if let Some(command) = command {
            menu.act(&command).await;
        }
        last_name.clone_from(name);
    }
}

async fn choose_action(menu: &Menu, extension: &Extension) -> Result<Option<CommandLine>> {
    let name = extension.name.as_str();
    if menu.describe(&CommandLine::new(["extensions", "describe", name])).await.is_none() {
        return Ok(None);
    }
    let mut offers = vec![
        ("edit", "Change its address, CA, namespaces or settings"),
        ("probe", "Send it Discovery, as the controller does"),
    ];
    if extension.paused {
        offers.push(("resume", "Let the controller discover it again"));
    } else {
        offers.push(("pause", "Stop its discovery; its handlers are still called"));
    }
    offers.push(("remove", "Delete it so that the controller forgets it"));
    loop {
        let mut actions = Picker::new("Action");
        for (verb, description) in &offers {
            actions.row(*verb, [verb, description]);
        }
        let Some(verb) = actions.one()? else { return Ok(None) };
        let mut command = CommandLine::new(["extensions", verb, name]);
        if verb == "edit" {
            let session = menu.session().await?;
            let mut snapshot = session.read(Scope::AsNeeded).await?;
            let config = session.analyse(&mut snapshot, |view| find(view, name)).await?;
            let Some(answers) = guide::ask(&config)? else { continue };
            for flag in answers.flags(&config) {
                command = command.flag_shown_as(flag.name, &flag.value, &flag.shown);
            }
        }
        return Ok(Some(command));
    }
}

fn choose_eviction(name: &str) -> Result<Option<CommandLine>> {
    terminal::note(format!("{name} no longer exists, but the controller was still calling its handlers."));
    let mut actions = Picker::new("Action");
    let evict = CommandLine::new(["extensions", "evict", name]);
    actions.row(evict, ["evict", "Clear its handlers from the running controller"]);
    actions.one()
}
