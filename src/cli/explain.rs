//! `explain`: a rule's manual.

use anyhow::{Context, Result};

use super::{Exit, terminal};
use crate::render::Table;
use crate::rules;

/// Print a rule's manual, or list the rules
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard explain                    List the rules
  kubectl extguard explain cold-start-cycle   Read about one")]
pub struct Args {
    rule: Option<String>,
}

pub fn run(args: &Args) -> Result<Exit> {
    let text = match &args.rule {
        Some(name) => {
            let rule = rules::all().find(|rule| rule.name == name);
            rule.with_context(|| format!("there is no rule {name:?}; `kubectl extguard explain` lists them"))?
                .manual
                .into()
        }
        None => {
            let mut table = Table::new(&["RULE", "FINDS"]);
            rules::all().for_each(|rule| table.row([rule.name.to_owned(), rule.summary()]));
            table.render(true)
        }
    };
    terminal::say(&text)?;
    Ok(Exit::Done)
}
