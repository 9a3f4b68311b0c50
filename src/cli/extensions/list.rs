//! `extensions list` and `extensions describe`.

use anyhow::Result;
use serde_json::json;

use super::{find, name_or_pick, none_found, syntax};
use crate::cli::analysis::GapArgs;
use crate::cli::selector::SelectorArgs;
use crate::cli::session::{GlobalArgs, InputArgs, Session};
use crate::cli::{Exit, terminal};
use crate::cluster_api::{Config, EXTENSION_CONFIG, RuntimeExtensions};
use crate::model::View;
use crate::model::prose::shell;
use crate::render::extensions::configs::{self, Summary};
use crate::render::{Format, document};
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
    let summarise = |view: &View| {
        let runtime = RuntimeExtensions::of(view);
        let selected =
            runtime.registry.configs().into_iter().filter(|config| args.selector.matches(&config.object.labels));
        let summaries: Vec<Summary> = selected.map(|config| Summary::of(view, &runtime, config)).collect();
        (
            summaries,
            runtime.stale.iter().filter(|(_, proved)| **proved).map(|(name, _)| name.clone()).collect::<Vec<_>>(),
        )
    };
    let (summaries, stale) = session.analyse(&mut snapshot, summarise).await;
    let format = args.common.output;
    terminal::print(&match format {
        Format::Json | Format::Yaml => {
            let body = json!({"extensions": summaries, "stale": stale, "gaps": snapshot.coverage.gaps});
            document(format, "Extensions", &body)?
        }
        Format::Name => names(&summaries),
        _ if summaries.is_empty() => String::new(),
        _ => configs::table(&summaries, format == Format::Wide, session.now(&snapshot)).render(!args.no_headers),
    })?;
    if summaries.is_empty() {
        let filtered = snapshot.list(&EXTENSION_CONFIG, "").any(|object| object.body.is_some());
        terminal::note(if filtered { "No ExtensionConfig matches.".into() } else { sentence(&none_found(&snapshot)) });
    }
    for summary in &summaries {
        summary.problem.iter().for_each(|problem| terminal::note(format!("{}: {problem}", summary.name)));
    }
    for name in stale {
        terminal::note(format!(
            "{name} is gone, but its handlers were still called: kubectl extguard extensions evict {}",
            shell([&name])
        ));
    }
    Ok(args.common.gaps.conclude(&snapshot, false))
}

pub async fn describe(mut args: DescribeArgs, global: &GlobalArgs) -> Result<Exit> {
    let session = Session::open(global, &args.common.input).await?;
    if args.names.is_empty() && terminal::is_interactive() {
        let Some(name) = name_or_pick(&session, None, |_| true).await? else { return Ok(Exit::Done) };
        args.names.push(name);
    }
    let mut snapshot = session.read(Scope::AsNeeded).await?;
    let summarise = |view: &View| -> Result<Vec<Summary>> {
        let runtime = RuntimeExtensions::of(view);
        let all = runtime.registry.configs().into_iter().map(Config::name).filter(|_| args.names.is_empty());
        let found: Vec<Result<Config, _>> =
            all.chain(args.names.iter().map(String::as_str)).map(|name| find(view, name)).collect();
        found.into_iter().map(|config| Ok(Summary::of(view, &runtime, &config?))).collect()
    };
    let summaries = session.analyse(&mut snapshot, summarise).await?;
    let (format, now) = (args.common.output, session.now(&snapshot));
    terminal::print(&match format {
        Format::Json | Format::Yaml => {
            document(format, "Extensions", &json!({"extensions": summaries, "gaps": snapshot.coverage.gaps}))?
        }
        Format::Name => names(&summaries),
        _ => Vec::from_iter(summaries.iter().map(|each| configs::description(each, format == Format::Wide, now)))
            .join("\n"),
    })?;
    if summaries.is_empty() {
        terminal::note(sentence(&none_found(&snapshot)));
    }
    Ok(args.common.gaps.conclude(&snapshot, false))
}

fn names(summaries: &[Summary]) -> String {
    summaries.iter().map(|each| super::name_line(&each.name)).collect()
}

pub fn sentence(clause: &str) -> String {
    let mut letters = clause.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}
