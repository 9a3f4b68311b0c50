//! `check`: every rule, over the whole cluster.

mod filter;

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use filter::{Filter, FilterArgs, Suppressed};

use super::analysis::{self, AnalysisArgs, FailOn, GapArgs};
use super::selector::SelectorArgs;
use super::session::{GlobalArgs, InputArgs, Session};
use super::{Exit, terminal};
use crate::engine::{self, Suppressor};
use crate::model::prose::count;
use crate::model::{Gap, ObjectRef, Snapshot, View, kinds};
use crate::render::drawing::{self, Arrow};
use crate::render::{self, findings, sarif};
use crate::rules::{Context, Finding};
use crate::source::Scope;

/// Find what is stuck now, and what will be at the next cold start
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard check                                   Check the current context
  kubectl extguard check --demo                            Try it without a cluster
  kubectl extguard check -R -f manifests/                  Check files
  helm template ./chart | kubectl extguard check --with -  Preview an install
  kubectl extguard check -f manifests/ -o sarif            Annotate a pull request
  kubectl extguard check -o json > baseline.json           Accept today's findings,
  kubectl extguard check --baseline baseline.json          and fail only on new ones")]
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
    selector: SelectorArgs,
    #[command(flatten)]
    filter: FilterArgs,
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
    /// SARIF 2.1.0, for code scanning
    Sarif,
}

#[derive(Serialize)]
struct Report<'a> {
    findings: &'a [Finding],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    suppressed: &'a [Suppressed<'a>],
    gaps: &'a BTreeSet<Gap>,
}

pub async fn run(args: Args, global: &GlobalArgs) -> Result<Exit> {
    let filter = Filter::load(&args.filter)?;
    let session = Session::open(global, &args.input).await?;
    let (options, namespace) = (args.analysis.options(), session.namespace().filter(|_| !args.all_namespaces));
    let is_in_scope = |snapshot: &Snapshot, finding: &Finding| {
        let mut involved = finding.objects.iter().chain(&finding.affected).filter_map(|id| snapshot.get(id));
        namespace.is_none_or(|name| finding.touches(name))
            && (!args.selector.is_given() || involved.any(|object| args.selector.matches(&object.labels)))
    };
    let is_reported = |snapshot: &Snapshot, finding: &Finding| {
        is_in_scope(snapshot, finding) && filter.suppressor(snapshot, finding).is_none()
    };
    let mut snapshot = session.read(Scope::Full).await?;
    // Trying fixes is the costly part, so it waits until the findings have all that they need.
    let all =
        session.analyse(&mut snapshot, |view| engine::unfiltered(&Context::new(view, &session.packs, &options))).await;
    let mut found = Vec::new();
    if all.iter().any(|finding| is_reported(&snapshot, finding)) {
        let check = |view: &View| {
            let context = Context::new(view, &session.packs, &options);
            engine::check_where(&context, engine::affordable(view.snapshot), |finding| {
                is_reported(view.snapshot, finding)
            })
        };
        found = session.analyse(&mut snapshot, check).await;
    }
    found.retain(|finding| is_reported(&snapshot, finding));
    let suppressed = filter.suppressed(&snapshot, all.iter().filter(|finding| is_in_scope(&snapshot, finding)));

    let report = Report { findings: &found, suppressed: &suppressed, gaps: &snapshot.coverage.gaps };
    let document = |format| render::document(format, "Check", &report);
    let fix_command = analysis::fix_command(global, &args.input, &args.analysis);
    terminal::print(&match args.output {
        Format::Table | Format::Wide => {
            let text =
                |finding| findings::finding(finding, args.output == Format::Wide, &|id| format!("{fix_command} {id}"));
            found.iter().map(text).collect::<Vec<String>>().join("\n")
        }
        Format::Json => document(render::Format::Json)?,
        Format::Yaml => document(render::Format::Yaml)?,
        Format::Name => {
            let objects: BTreeSet<&ObjectRef> = found.iter().flat_map(|finding| &finding.objects).collect();
            render::names(objects)
        }
        Format::Dot => drawing::dot(&arrows(&found)),
        Format::Mermaid => drawing::mermaid(&arrows(&found)),
        Format::Sarif => {
            // Code scanning takes a result that has left the log for one that is fixed.
            let known = suppressed.iter().filter(|each| each.by == Suppressor::Baseline).map(|each| each.finding);
            let results = found.iter().chain(known).map(|finding| (finding, filter.novelty(finding)));
            sarif::log(&snapshot, results, &std::env::current_dir().unwrap_or_default())
        }
    })?;
    let is_for_people = matches!(args.output, Format::Table | Format::Wide);
    if is_for_people && !found.is_empty() {
        terminal::show("\n");
    }
    let is_absent = |name: &&str| {
        snapshot.covers(&kinds::NAMESPACE, "") && snapshot.get(&kinds::NAMESPACE.object("", *name)).is_none()
    };
    if let Some(name) = namespace.filter(is_absent).filter(|_| found.is_empty()) {
        terminal::note(format!("warning: there is no namespace {name}"));
    }
    filter.notes(&suppressed, &all).iter().for_each(terminal::note);
    if is_for_people {
        let tally = match (found.is_empty(), suppressed.is_empty()) {
            (true, true) => "No findings".into(),
            (true, false) => "No other findings".into(),
            (false, _) => findings::tally(&found),
        };
        let about = match (namespace, args.selector.is_given()) {
            (Some(name), true) => format!(" concerning namespace {name} and objects with those labels,"),
            (Some(name), false) => format!(" concerning namespace {name},"),
            (None, true) => " concerning objects with those labels,".to_owned(),
            (None, false) => String::new(),
        };
        terminal::note(format!(
            "{tally}{about} in {}{}",
            count(snapshot.objects().count(), "object"),
            analysis::caveat(&snapshot)
        ));
    }
    let exit = args.gaps.conclude(&snapshot, found.iter().any(|finding| args.fail_on.includes(finding.severity)));
    // Freeing a large cluster object by object takes a tenth of the run, and the process is about to end.
    std::mem::forget(snapshot);
    Ok(exit)
}

fn arrows(found: &[Finding]) -> Vec<Arrow> {
    let links = found.iter().flat_map(|finding| finding.chain.iter().map(move |link| (finding, link)));
    links.map(|(finding, link)| Arrow { link: link.clone(), on_cycle: finding.rule.ends_with("-cycle") }).collect()
}
