//! Asking before a write.

use anyhow::{Result, bail};

use super::WriteArgs;
use crate::cli::{prompt, terminal};
use crate::render::printable;
use crate::workflows::Answer;

/// `irreversible` is the name to type for a change that cannot be undone.
pub fn ask(args: &WriteArgs, question: &str, irreversible: Option<&str>) -> Result<Answer> {
    let name = irreversible.filter(|_| !args.allow_irreversible).map(printable);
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
        (None, true) => Ok(if prompt::confirm(question)? { Answer::Yes } else { Answer::No }),
        (Some(name), true) => {
            let is_typed = prompt::confirm_by_name(&format!("{question} It cannot be undone."), &name)?;
            Ok(if is_typed { Answer::Yes } else { Answer::No })
        }
    }
}
