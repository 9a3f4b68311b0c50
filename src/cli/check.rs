//! `check`: every rule, over the whole cluster.

mod contexts;
mod parallel;

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use clap::builder::PossibleValuesParser;

use super::analysis::{self, AnalysisArgs, FailOn, GapArgs};
use super::selector::SelectorArgs;
use super::session::{GlobalArgs, InputArgs, Session};
use super::{Exit, terminal};
use crate::model::Snapshot;
use crate::probe::{self, Prober, Via};
use crate::render::{self, Detail, drawing, markdown, sarif};
use crate::report::baseline::Baseline;
use crate::report::check::{self, Check, Selection};
use crate::rules;
use crate::source::{Scope, read_text};

/// Find what is stuck now, and what will be at the next cold start
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard check                                   Check the current context
  kubectl extguard check --all-contexts                    Check every cluster
  kubectl extguard check --demo                            Try it without a cluster
  kubectl extguard check -R -f manifests/                  Check files
  kubectl extguard check -k overlays/prod                  Check what kustomize builds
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
    /// Report only these rules; `explain` lists them (repeatable, or separated by commas)
    #[arg(long = "rule", value_name = "RULE", value_delimiter = ',')]
    #[arg(value_parser = rule_name(), hide_possible_values = true)]
    rules: Vec<String>,
    /// Do not report these rules
    #[arg(long = "skip-rule", value_name = "RULE", value_delimiter = ',')]
    #[arg(value_parser = rule_name(), hide_possible_values = true)]
    skipped_rules: Vec<String>,
    /// Report only what is new, or graver, since this output of `check -o json`
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Also make a TLS handshake with the backend of each webhook and API, to check the certificate that it serves
    #[arg(long, conflicts_with_all = ["stored", "demo"])]
    probe: bool,
    /// How --probe reaches a Service [default: direct inside the cluster, else port-forward]
    #[arg(long, value_enum, requires = "probe")]
    via: Option<Via>,
    #[command(flatten)]
    gaps: GapArgs,
    #[command(flatten)]
    analysis: AnalysisArgs,
    #[command(flatten)]
    many: contexts::ContextArgs,
}

impl Args {
    fn fails_on(&self, report: &Check) -> bool {
        report.severity().is_some_and(|gravest| self.fail_on.includes(gravest))
    }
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
    /// For a pull request or a post-mortem, with a drawing of each cycle
    Markdown,
}

fn rule_name() -> PossibleValuesParser {
    PossibleValuesParser::new(rules::all().map(|rule| rule.name))
}

pub async fn run(args: Args, global: &GlobalArgs) -> Result<Exit> {
    let selection = selection(&args, global)?;
    if args.many.are_given() {
        return contexts::run(args, selection, global).await;
    }
    let session = Session::open(global, &args.input).await?;
    let (report, snapshot) = examine(&session, &args, &selection).await?;
    if matches!(args.output, Format::Table | Format::Wide) {
        session.name_the_cluster();
    }
    print(&report, &args, &session)?;

    let exit = args.gaps.conclude(&snapshot, args.fails_on(&report));
    // Freeing a large cluster object by object takes a tenth of the run, and the process is about to end.
    std::mem::forget(snapshot);
    Ok(exit)
}

async fn examine(session: &Session, args: &Args, selection: &Selection) -> Result<(Check, Snapshot)> {
    let options = args.analysis.options();
    let mut snapshot = session.read(Scope::Full).await?;
    if args.probe {
        let connection = session.connection().context("--probe needs a live cluster")?;
        let via = args.via.unwrap_or_else(|| Via::for_server(connection.cluster().server()));
        let timeout = probe::TIMEOUT.min(session.global().timeout);
        let prober = Prober { client: connection.client(), via, timeout, identity: None };
        let backends = session.analyse(&mut snapshot, rules::backends_to_probe).await;
        snapshot.coverage.handshakes = prober.shake_hands(&backends).await;
    }
    let report = session.with_progress(session.questions(&options).check_with_fixes(&mut snapshot, selection)).await;
    Ok((report, snapshot))
}

fn selection(args: &Args, global: &GlobalArgs) -> Result<Selection> {
    let mut selection = Selection {
        scope: check::Scope { namespace: None, labels: args.selector.get() },
        rules: args.rules.clone(),
        skipped_rules: args.skipped_rules.clone(),
        baseline: None,
    };
    if !args.all_namespaces {
        selection.scope.namespace = global.namespace.clone().filter(|name| !name.is_empty());
    }
    if let Some(path) = &args.baseline {
        let baseline = read_baseline(path).with_context(|| format!("cannot use the baseline {}", path.display()))?;
        selection.baseline = Some(baseline);
    }
    if !rules::all().any(|rule| selection.includes_rule(rule.name)) {
        bail!("--skip-rule leaves no rule to check");
    }
    Ok(selection)
}

fn read_baseline(path: &Path) -> Result<Baseline> {
    Ok(Baseline::parse(&read_text(path)?)?)
}

fn print(report: &Check, args: &Args, session: &Session) -> Result<()> {
    let format = args.output;
    let fix_command = &analysis::fix_command(session.global(), &args.input, &args.analysis);
    let is_for_people = matches!(format, Format::Table | Format::Wide);
    let write = if is_for_people { terminal::say } else { terminal::print };
    write(&match format {
        Format::Table => render::check::text(report, Detail::Brief, fix_command),
        Format::Wide => render::check::text(report, Detail::Wide, fix_command),
        Format::Json => render::document(render::Format::Json, "Check", report)?,
        Format::Yaml => render::document(render::Format::Yaml, "Check", report)?,
        Format::Name => render::check::names(report),
        Format::Dot => drawing::dot(&render::check::arrows(report)),
        Format::Mermaid => drawing::mermaid(&render::check::arrows(report)),
        Format::Sarif => sarif::log(report, &std::env::current_dir().unwrap_or_default(), args.input.main_file()),
        Format::Markdown => markdown::check(report, &session.notes, fix_command),
    })?;
    if is_for_people && !report.findings.is_empty() {
        terminal::show("\n");
    }
    for note in render::check::notes(report) {
        terminal::note(note);
    }
    if is_for_people {
        terminal::note(render::check::summary(report));
    }
    Ok(())
}
