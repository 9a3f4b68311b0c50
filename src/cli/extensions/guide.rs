//! The prompts of `extensions edit`.

use std::path::Path;

use anyhow::Result;
use dialoguer::theme::ColorfulTheme;
use dialoguer::{Input, Select};

use super::syntax;
use crate::cli::selector;
use crate::cli::write::answered;
use crate::cluster_api::Config;
use crate::render::printable;
use crate::workflows::extensions::{Edits, read_bundle};

const DONE: &str = "Review the changes";
const CHOICES: [&str; 7] =
    ["URL", "Service", "CA bundle", "Namespace selector", "Set a setting", "Remove a setting", DONE];

/// Asks for one change after another. `None` if the user leaves.
pub fn ask(config: &Config) -> Result<Option<Edits>> {
    let (theme, mut edits) = (ColorfulTheme::default(), Edits::default());
    let selector = config.selector.as_ref().map(ToString::to_string).unwrap_or_default();
    let selector = if selector.is_empty() { "all".into() } else { selector };
    crate::cli::terminal::note(format!("{} is at {}; namespaces: {selector}", config.id(), config.address()));
    loop {
        let menu = Select::with_theme(&theme).with_prompt("Change what?").items(CHOICES);
        let menu = menu.default(if edits == Edits::default() { 0 } else { CHOICES.len() - 1 });
        let Some(choice) = answered(menu.interact_opt())? else { return Ok(None) };
        let accepts = |edits: Edits| edits.changes(config).map(|_| edits).map_err(|error| error.to_string());
        let with = |answer: &str| -> Result<Edits, String> {
            let mut edits = edits.clone();
            match choice {
                0 => (edits.url, edits.service) = (Some(answer.to_owned()), None),
                1 => (edits.url, edits.service) = (None, Some(syntax::service(answer)?)),
                2 => edits.ca_bundle = Some(read_bundle(Path::new(answer)).map_err(|error| format!("{error:#}"))?),
                3 => edits.namespace_selector = Some(selector::parse(if answer == "*" { "" } else { answer })?),
                4 => edits.set.push(syntax::setting(answer)?),
                _ => edits.unset.push(answer.to_owned()),
            }
            accepts(edits)
        };
        let prompt = match choice {
            0 => "New URL (https://HOST[:PORT][/PATH])".into(),
            1 => "New Service (NAMESPACE/NAME[:PORT][/PATH])".into(),
            2 => "PEM file".into(),
            3 => "New selector (such as tier=gold; * for all)".into(),
            4 => "KEY=VALUE".into(),
            5 => printable(format!("Key (set now: {})", config.setting_keys().unwrap_or_default().join(", "))),
            _ => return Ok(Some(edits)),
        };
        // An empty answer goes back to the menu.
        let check =
            |answer: &String| if answer.is_empty() { Ok(()) } else { with(answer).map(drop).map_err(printable) };
        let input = Input::<String>::with_theme(&theme).with_prompt(prompt).allow_empty(true);
        let answer = answered(input.validate_with(check).interact_text())?;
        if !answer.is_empty() {
            edits = with(&answer).map_err(anyhow::Error::msg)?;
        }
    }
}
