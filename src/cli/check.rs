//! `check`: every rule, over the whole cluster.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use super::analysis::{self, AnalysisArgs, FailOn, GapArgs};
use super::session::{GlobalArgs, InputArgs, Session};
use super::{Exit, terminal};
use crate::engine;
use crate::model::prose::count;
use crate::model::{Gap, ObjectRef, View};
use crate::output::drawing::{self, Arrow};
use crate::output::{self, findings};
use crate::rules::{Context, Finding};
use crate::source::Scope;

/// Find what is stuck now, and what will be at the next cold start
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard check                                   Check the current context
  kubectl extguard check --demo                            Try it without a cluster
  kubectl extguard check -R -f manifests/                  Check files
  helm template ./chart | kubectl extguard check --with -  Preview an install")]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// Output format
    #[arg(short, long, value_enum, default_value = "table")]
    output: Format,
    /// Exit 1 if there is a finding of this severity or above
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
    /// With every victim and fix
    Wide,
    Json,
    Yaml,
    /// The objects at fault
    Name,
    Dot,
    Mermaid,
}

#[derive(Serialize)]
struct Report<'a> {
    findings: &'a [Finding],
    gaps: &'a BTreeSet<Gap>,
}

pub async fn run(args: Args, global: &GlobalArgs) -> Result<Exit> {
    let session = Session::open(global, &args.input).await?;
    let (options, namespace) = (args.analysis.options(), session.namespace().filter(|_| !args.all_namespaces));
    let is_reported = |finding: &Finding| namespace.is_none_or(|name| finding.touches(name));
    let mut snapshot = session.read(Scope::Full).await?;
    // Trying fixes is the costly part, so it waits until the findings have all that they need.
    let mut found =
        session.analyse(&mut snapshot, |view| engine::findings(&Context::new(view, &session.packs, &options))).await;
    if found.iter().any(is_reported) {
        let check = |view: &View| engine::check_where(&Context::new(view, &session.packs, &options), is_reported);
        found = session.analyse(&mut snapshot, check).await;
    }
    found.retain(is_reported);

    let document =
        |format| output::document(format, "Check", &Report { findings: &found, gaps: &snapshot.coverage.gaps });
    let fix_command = analysis::fix_command(global, &args.input, &args.analysis);
    terminal::print(&match args.output {
        Format::Table | Format::Wide => {
            let text =
                |finding| findings::finding(finding, args.output == Format::Wide, &|id| format!("{fix_command} {id}"));
            found.iter().map(text).collect::<Vec<String>>().join("\n")
        }
        Format::Json => document(output::Format::Json)?,
        Format::Yaml => document(output::Format::Yaml)?,
        Format::Name => {
            let objects: BTreeSet<&ObjectRef> = found.iter().flat_map(|finding| &finding.objects).collect();
            objects.iter().map(|id| output::printable(id.type_and_name()) + "\n").collect()
        }
        Format::Dot => drawing::dot(&arrows(&found)),
        Format::Mermaid => drawing::mermaid(&arrows(&found)),
    })?;
    if matches!(args.output, Format::Table | Format::Wide) {
        let tally = if found.is_empty() { "No findings".into() } else { format!("\n{}", findings::tally(&found)) };
        let about = namespace.map(|name| format!(" that concern namespace {name},")).unwrap_or_default();
        terminal::note(format!(
            "{tally}{about} in {}{}",
            count(snapshot.objects().count(), "object"),
            analysis::caveat(&snapshot)
        ));
    }
    Ok(args.gaps.conclude(&snapshot, found.iter().any(|finding| args.fail_on.includes(finding.severity))))
}

fn arrows(found: &[Finding]) -> Vec<Arrow> {
    let links = found.iter().flat_map(|finding| finding.chain.iter().map(move |link| (finding, link)));
    links.map(|(finding, link)| Arrow { link: link.clone(), on_cycle: finding.rule.ends_with("-cycle") }).collect()
}
