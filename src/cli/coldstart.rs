//! `coldstart`: what comes back, in which waves, if every pod is lost at once.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use super::analysis::{self, AnalysisArgs, FailOn, GapArgs};
use super::session::{GlobalArgs, InputArgs, Session};
use super::{Exit, terminal};
use crate::model::Gap;
use crate::model::prose::count;
use crate::render::coldstart::Forecast;
use crate::render::{self, drawing};
use crate::rules::{self, Context, Severity};
use crate::source::Scope;

/// Predict what comes back, and in which order, if every pod is lost at once
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard coldstart                           Before hibernation, or replacing every node
  kubectl extguard coldstart -o dot | dot -Tsvg        Draw what waits for what
  kubectl extguard coldstart --registry reg.example=registry/registry")]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// Output format
    #[arg(short, long, value_enum, default_value = "table")]
    output: Format,
    /// Exit 1 if a workload is blocked (error), or at risk too (warning)
    #[arg(long, value_enum, default_value = "error")]
    fail_on: FailOn,
    /// Report on every namespace, even with -n
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    #[command(flatten)]
    gaps: GapArgs,
    #[command(flatten)]
    analysis: AnalysisArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Table,
    Wide,
    Json,
    Yaml,
    /// The blocked workloads
    Name,
    Dot,
    Mermaid,
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    forecast: &'a Forecast,
    gaps: &'a BTreeSet<Gap>,
}

pub async fn run(args: Args, global: &GlobalArgs) -> Result<Exit> {
    let session = Session::open(global, &args.input).await?;
    let (options, namespace) = (args.analysis.options(), session.namespace().filter(|_| !args.all_namespaces));
    let mut snapshot = session.read(Scope::AsNeeded).await?;
    let forecast = session
        .analyse(&mut snapshot, |view| {
            let context = Context::new(view, &session.packs, &options);
            Forecast::of(&context.cold_start(), (rules::COLD_START_CYCLE.check)(&context), namespace)
        })
        .await;

    let document =
        |format| render::document(format, "ColdStart", &Report { forecast: &forecast, gaps: &snapshot.coverage.gaps });
    terminal::print(&match args.output {
        Format::Table | Format::Wide => forecast.text(args.output == Format::Wide),
        Format::Json => document(render::Format::Json)?,
        Format::Yaml => document(render::Format::Yaml)?,
        Format::Name => render::names(&forecast.blocked),
        Format::Dot => drawing::dot(&forecast.arrows),
        Format::Mermaid => drawing::mermaid(&forecast.arrows),
    })?;
    if matches!(args.output, Format::Table | Format::Wide) {
        if !forecast.findings.is_empty() {
            terminal::note(format!(
                "\nTo end a cycle:  {} ID",
                analysis::fix_command(global, &args.input, &args.analysis)
            ));
        } else if !forecast.may_fail() {
            let workloads = count(forecast.waves.iter().map(Vec::len).sum(), "workload");
            terminal::note(format!(
                "Nothing was found that would stay down, among {workloads}{}",
                analysis::caveat(&snapshot)
            ));
        }
    }
    let worst = [(forecast.is_certain_to_fail(), Severity::Error), (forecast.may_fail(), Severity::Warning)];
    Ok(args.gaps.conclude(&snapshot, worst.iter().any(|(found, severity)| *found && args.fail_on.includes(*severity))))
}
