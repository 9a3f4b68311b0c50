//! `explain`: a rule's manual, or what the packs know.

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::session::GlobalArgs;
use super::{Exit, terminal};
use crate::packs::summary::Summary;
use crate::render::{self, Format, Table};
use crate::rules;

const PACKS: &str = "packs";

/// Print a rule's manual, list the rules, or list what the packs know
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard explain                    List the rules
  kubectl extguard explain cold-start-cycle   Read about one
  kubectl extguard explain packs              List the packs and their sources
  kubectl extguard explain packs kyverno      See all that one of them knows")]
pub struct Args {
    /// A rule, or `packs`
    rule: Option<String>,
    /// After `packs`: the packs to describe
    #[arg(value_name = "PACK")]
    names: Vec<String>,
    /// Output format of `explain packs`
    #[arg(short, long, value_enum)]
    output: Option<Format>,
}

#[derive(Serialize)]
struct PackList<'a> {
    packs: &'a [&'a Summary],
}

pub fn run(args: &Args, global: &GlobalArgs) -> Result<Exit> {
    if args.rule.as_deref() == Some(PACKS) {
        return packs(&args.names, args.output.unwrap_or_default(), global);
    }
    if !args.names.is_empty() || args.output.is_some() {
        bail!("explain takes one rule; further names and --output go with `explain {PACKS}`");
    }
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

fn packs(names: &[String], format: Format, global: &GlobalArgs) -> Result<Exit> {
    let all = global.load_packs()?.summaries;
    if let Some(name) = names.iter().find(|name| all.iter().all(|pack| pack.name != **name)) {
        bail!("there is no pack {name:?}; `kubectl extguard explain {PACKS}` lists them");
    }
    let mut packs: Vec<&Summary> = all.iter().filter(|pack| names.is_empty() || names.contains(&pack.name)).collect();
    packs.sort_by(|a, b| (a.file.is_some(), &a.name).cmp(&(b.file.is_some(), &b.name)));
    match format {
        Format::Json | Format::Yaml => {
            terminal::print(&render::document(format, "PackList", &PackList { packs: &packs })?)?;
        }
        Format::Name => {
            let lines: Vec<String> = packs.iter().map(|pack| render::printable(&pack.name) + "\n").collect();
            terminal::print(&lines.concat())?;
        }
        Format::Table | Format::Wide if names.is_empty() => {
            terminal::print(&terminal::table(&render::packs::table(&packs, format.detail()), true))?;
        }
        Format::Table | Format::Wide => {
            let descriptions: Vec<String> = packs.iter().map(|pack| render::packs::description(pack)).collect();
            terminal::say(&descriptions.join("\n"))?;
        }
    }
    Ok(Exit::Done)
}
