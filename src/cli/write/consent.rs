//! Asking before a write.

use std::io::ErrorKind;

use anyhow::{Result, bail};
use dialoguer::theme::ColorfulTheme;
use dialoguer::{Confirm, Input};

use super::{WriteArgs, signals};
use crate::cli::terminal;
use crate::render::printable;
use crate::workflows::Answer;

/// `irreversible` is the name to type for a change that cannot be undone.
pub fn ask(args: &WriteArgs, question: &str, irreversible: Option<&str>) -> Result<Answer> {
    let name = irreversible.filter(|_| !args.allow_irreversible).map(printable);
    let theme = ColorfulTheme::default();
    match (name, terminal::is_interactive()) {
        (None, _) if args.yes => Ok(Answer::Presumed),
        (None, false) => bail!("there is no terminal to ask on: pass --yes to write, or --dry-run to look"),
        (Some(_), false) if !args.yes => {
            bail!("there is no terminal to ask on: pass --yes and --allow-irreversible to write, or --dry-run to look")
        }
        (Some(_), false) => {
            terminal::note("Refused: this cannot be undone, so it needs --allow-irreversible.");
            Ok(Answer::No)
        }
        (None, true) => {
            let prompt = Confirm::with_theme(&theme).with_prompt(printable(question)).default(false);
            Ok(if answered(prompt.interact_opt())? == Some(true) { Answer::Yes } else { Answer::No })
        }
        (Some(name), true) => {
            let prompt = format!("{} It cannot be undone. To go ahead, type {name}", printable(question));
            let typed = Input::<String>::with_theme(&theme).with_prompt(prompt).allow_empty(true).interact_text();
            Ok(if answered(typed)?.trim() == name { Answer::Yes } else { Answer::No })
        }
    }
}

/// A prompt has the terminal in raw mode, where Ctrl-C arrives as an error.
pub fn answered<T>(answer: dialoguer::Result<T>) -> Result<T> {
    match answer {
        Err(dialoguer::Error::IO(error)) if error.kind() == ErrorKind::Interrupted => signals::exit(signals::INTERRUPT),
        answer => Ok(answer?),
    }
}
