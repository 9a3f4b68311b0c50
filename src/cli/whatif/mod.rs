//! `whatif`: whether a maintenance finishes, and what stays down.

pub mod nodes;

use anyhow::Result;

use super::analysis::{AnalysisArgs, FailOn, GapArgs};
use super::session::{GlobalArgs, InputArgs, Session};
use super::{Exit, selector, terminal};
use crate::model::LabelSelector;
use crate::render::{self, Format};
use crate::report::whatif::Prediction;
use crate::rules::{Context, Severity};
use crate::source::Scope;
use crate::waits::disruption::{Action, Maintenance};

/// Predict whether a drain finishes, and what stays down when nodes are drained or lost
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard whatif drain node-1   Before a drain
  kubectl extguard whatif lose node-1    If its power were cut")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Predict kubectl drain --ignore-daemonsets --delete-emptydir-data
    #[command(after_help = "Examples:
  kubectl extguard whatif drain node-1
  kubectl extguard whatif drain -l pool=web --one-by-one --replace

Exit status: 0 it finishes; 1 it sticks, or a workload stays down; 3 unknown")]
    Drain {
        /// Cordon each node only when its turn comes, and stop at the first that sticks
        #[arg(long)]
        one_by_one: bool,
        // The prediction always takes these two as given. They are accepted so that a line for kubectl can be pasted.
        #[arg(long, hide = true)]
        ignore_daemonsets: bool,
        #[arg(long, hide = true)]
        delete_emptydir_data: bool,
        #[command(flatten)]
        shared: Shared,
    },
    /// Predict what stays down if nodes lose their power
    #[command(after_help = "Examples:
  kubectl extguard whatif lose node-1
  kubectl extguard whatif lose -l topology.kubernetes.io/zone=zone-a

Exit status: 0 nothing stays down; 1 a workload does; 3 unknown")]
    Lose(Shared),
}

#[derive(clap::Args)]
struct Shared {
    /// The nodes, in their order; on a terminal, leave them out to choose
    #[arg(value_name = "NODE", conflicts_with = "selector")]
    nodes: Vec<String>,
    /// The nodes with these labels, such as pool=web,zone!=a
    #[arg(short = 'l', long, value_name = "SELECTOR", value_parser = node_selector)]
    selector: Option<LabelSelector>,
    /// Each node comes back empty, with the same labels and taints
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    input: InputArgs,
    /// Output format; name lists the workloads that stay down
    #[arg(short, long, value_enum, default_value = "table")]
    output: Format,
    /// Exit 1 if it sticks or a workload stays down (error), or also if one is at risk or degraded (warning)
    #[arg(long, value_enum, default_value = "error")]
    fail_on: FailOn,
    #[command(flatten)]
    gaps: GapArgs,
    #[command(flatten)]
    analysis: AnalysisArgs,
}

/// An empty selector is most often a variable that was not set, and would select every node.
fn node_selector(text: &str) -> Result<LabelSelector, String> {
    let selector = LabelSelector::parse(&selector::parse(text)?)?;
    if selector.selects_all() {
        return Err("the selector is empty; for every node, use -l kubernetes.io/hostname".into());
    }
    Ok(selector)
}

pub async fn run(args: Args, global: &GlobalArgs) -> Result<Exit> {
    let (action, args) = match args.command {
        Command::Drain { one_by_one: true, shared, .. } => (Action::DrainOneByOne, shared),
        Command::Drain { shared, .. } => (Action::Drain, shared),
        Command::Lose(shared) => (Action::Lose, shared),
    };
    if args.nodes.is_empty() && args.selector.is_none() {
        terminal::require_for("NODE or -l SELECTOR")?;
    }
    let session = Session::open(global, &args.input).await?;
    let mut snapshot = session.read(Scope::AsNeeded).await?;
    let all = nodes::read(&session, &mut snapshot).await?;
    let nodes = match &args.selector {
        Some(selector) => nodes::selected(&all, selector)?,
        None if args.nodes.is_empty() => match nodes::pick(&all, &session.packs)? {
            Some(choice) => choice.nodes,
            None => return Ok(Exit::Done),
        },
        None => nodes::named(&all, &args.nodes)?,
    };
    let (maintenance, options) = (Maintenance { action, nodes, replaces: args.replace }, args.analysis.options());
    let prediction = session
        .analyse(&mut snapshot, |view| Prediction::of(&Context::new(view, &session.packs, &options), &maintenance))
        .await;

    if args.output.is_for_people() {
        session.name_the_cluster();
    }
    let text = match args.output {
        Format::Table | Format::Wide => render::whatif::prediction(&prediction, args.output.detail()),
        Format::Name => render::names(&prediction.down),
        format => session.document(format, "WhatIf", &prediction)?,
    };
    terminal::print_as(args.output, &text)?;

    let mut severities = prediction.findings.iter().map(|finding| finding.severity);
    let has_failed = (prediction.has_failed() && args.fail_on.includes(Severity::Error))
        || severities.any(|severity| severity < Severity::Error && args.fail_on.includes(severity));
    Ok(match args.gaps.conclude(&snapshot, has_failed) {
        // Whoever drains when this exits 0 must not do so on a maybe.
        Exit::Done if prediction.is_undecided && args.fail_on.includes(Severity::Error) => Exit::Gaps,
        exit => exit,
    })
}
