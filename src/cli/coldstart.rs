//! `coldstart`: what comes back, in which waves, if every pod is lost at once.

use anyhow::Result;

use super::analysis::{self, AnalysisArgs, FailOn, GapArgs};
use super::session::{GlobalArgs, InputArgs, Session};
use super::{Exit, terminal};

use crate::model::prose::count;
use crate::render::{self, Detail, drawing};
use crate::report::coldstart::Forecast;
use crate::rules::Context;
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

pub async fn run(args: Args, global: &GlobalArgs) -> Result<Exit> {
    let session = Session::open(global, &args.input).await?;
    let (options, namespace) = (args.analysis.options(), session.namespace().filter(|_| !args.all_namespaces));
    let mut snapshot = session.read(Scope::AsNeeded).await?;
    let forecast = session
        .analyse(&mut snapshot, |view| Forecast::of(&Context::new(view, &session.packs, &options), namespace))
        .await;

    let document = |format| session.document(format, "ColdStart", &forecast);
    let is_for_people = matches!(args.output, Format::Table | Format::Wide);
    if is_for_people {
        session.name_the_cluster();
    }
    let write = if is_for_people { terminal::say } else { terminal::print };
    write(&match args.output {
        Format::Table => render::coldstart::forecast(&forecast, Detail::Brief),
        Format::Wide => render::coldstart::forecast(&forecast, Detail::Wide),
        Format::Json => document(render::Format::Json)?,
        Format::Yaml => document(render::Format::Yaml)?,
        Format::Name => render::names(&forecast.blocked),
        Format::Dot => drawing::dot(&forecast.arrows),
        Format::Mermaid => drawing::mermaid(&forecast.arrows),
    })?;
    if is_for_people {
        if !forecast.findings.is_empty() {
            terminal::note(format!(
                "\nTo end a cycle:  {} ID",
                analysis::fix_command(global, &args.input, &args.analysis)
            ));
        } else if forecast.severity().is_none() {
            let workloads = count(forecast.waves.iter().map(Vec::len).sum(), "workload");
            terminal::note(format!(
                "Nothing was found that would stay down, among {workloads}{}",
                analysis::caveat(&snapshot)
            ));
        }
    }
    Ok(args.gaps.conclude(&snapshot, forecast.severity().is_some_and(|worst| args.fail_on.includes(worst))))
}
