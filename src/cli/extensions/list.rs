//! `extensions list` and `extensions describe`.

use anyhow::Result;

use super::{Offer, find, name_or_pick, none_found, syntax};
use crate::cli::analysis::GapArgs;
use crate::cli::selector::SelectorArgs;
use crate::cli::session::{GlobalArgs, InputArgs, Session};
use crate::cli::{Exit, terminal};
use crate::cluster_api::{Config, Registry};
use crate::model::View;
use crate::render::Format;
use crate::render::extensions::configs;
use crate::report::extensions::Extensions;
use crate::source::Scope;

/// List the ExtensionConfigs, with their health and what depends on them
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard extensions list
  kubectl extguard extensions list -o wide -f dump.yaml")]
pub struct ListArgs {
    #[command(flatten)]
    selector: SelectorArgs,
    /// Leave out the table's header
    #[arg(long)]
    no_headers: bool,
    #[command(flatten)]
    common: ReadArgs,
}

/// Show an ExtensionConfig's backend, handlers, conditions and dependents
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  kubectl extguard extensions describe backup-hooks")]
pub struct DescribeArgs {
    /// The configs; on a terminal you can pick one, and without a terminal the default is all
    #[arg(value_name = "NAME", value_parser = syntax::name)]
    names: Vec<String>,
    #[command(flatten)]
    common: ReadArgs,
}

#[derive(clap::Args)]
pub struct ReadArgs {
    /// The output format
    #[arg(short, long, value_enum, default_value_t)]
    pub output: Format,
    /// Accepted as in kubectl: without -n, every namespace counts anyway
    #[arg(short = 'A', long, hide = true)]
    _all_namespaces: bool,
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub gaps: GapArgs,
}

pub async fn list(args: ListArgs, global: &GlobalArgs) -> Result<Exit> {
    let session = Session::open(global, &args.common.input).await?;
    let mut snapshot = session.read(Scope::AsNeeded).await?;
    let labels = args.selector.get().unwrap_or_default();
    let report = session.analyse(&mut snapshot, |view| Extensions::list(view, &labels)).await;
    terminal::print_as(
        args.common.output,
        &match args.common.output {
            format @ (Format::Json | Format::Yaml) => session.document(format, "Extensions", &report)?,
            Format::Name => configs::names(&report),
            _ if report.extensions.is_empty() => String::new(),
            format => terminal::table(&configs::table(&report, format.detail()), !args.no_headers),
        },
    )?;
    if report.extensions.is_empty() && report.filtered_out > 0 {
        terminal::note("No ExtensionConfig matches.");
    } else if report.extensions.is_empty() {
        terminal::note(sentence(&none_found(&snapshot)));
    }
    for note in configs::notes(&report) {
        terminal::note(note);
    }
    Ok(args.common.gaps.conclude(&snapshot, false))
}

pub async fn describe(mut args: DescribeArgs, global: &GlobalArgs) -> Result<Exit> {
    let session = Session::open(global, &args.common.input).await?;
    if args.names.is_empty() && terminal::is_interactive() {
        let Some(name) = name_or_pick(&session, None, Offer::All).await? else { return Ok(Exit::Done) };
        args.names.push(name);
    }
    let mut snapshot = session.read(Scope::AsNeeded).await?;
    let report = session.analyse(&mut snapshot, |view| named(view, &args.names)).await?;
    terminal::print_as(
        args.common.output,
        &match args.common.output {
            format @ (Format::Json | Format::Yaml) => session.document(format, "Extensions", &report)?,
            Format::Name => configs::names(&report),
            format => configs::descriptions(&report, format.detail()),
        },
    )?;
    if report.extensions.is_empty() {
        terminal::note(sentence(&none_found(&snapshot)));
    }
    Ok(args.common.gaps.conclude(&snapshot, false))
}

/// The configs of these names; without names, all.
fn named(view: &View, names: &[String]) -> Result<Extensions> {
    let registry = Registry::of(view);
    let mut names: Vec<&str> = names.iter().map(String::as_str).collect();
    if names.is_empty() {
        names = registry.configs().into_iter().map(Config::name).collect();
    }
    // Every one is looked up before any failure counts, so that all are fetched in one round.
    let found: Vec<Result<Config, _>> = names.into_iter().map(|name| find(view, name)).collect();
    let configs = found.into_iter().collect::<Result<Vec<Config>, _>>()?;
    Ok(Extensions::of(view, &configs))
}

pub fn sentence(clause: &str) -> String {
    let mut letters = clause.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}
