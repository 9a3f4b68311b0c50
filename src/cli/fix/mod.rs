//! `fix`: choose fixes, apply them in rounds, and check that they worked.

mod choose;

use anyhow::{Result, bail};

use super::analysis::{self, AnalysisArgs, GapArgs};
use super::session::{GlobalArgs, InputArgs, Session};
use super::write::{WriteArgs, Writer};
use super::{Exit, terminal};
use crate::model::prose::{count, listing};
use crate::render::{self, printable};
use crate::rules::{Finding, Severity};
use crate::workflows::Outcome;
use crate::workflows::fix::{self, Effect, Left, Report, Survey, Trials};

/// Choose, preview, apply and verify fixes for findings
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard fix                            Pick findings and fixes on a terminal
  kubectl extguard fix 7c41e9 --dry-run           See the best fix for one finding, and the other options
  kubectl extguard fix 7c41e9 --option 2 --yes    Apply its second fix
  kubectl extguard fix --all --yes                Apply each error's best safe or reversible fix
  kubectl extguard fix --all --demo               Print the plan as kubectl commands")]
pub struct Args {
    /// The ids of findings, as `check` prints them, or their beginnings
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Fix every error that has a fix which is safe to apply unattended
    #[arg(long, conflicts_with = "ids")]
    all: bool,
    /// Take the Nth fix instead of the best
    #[arg(long, value_name = "N", requires = "ids", conflicts_with = "all")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    option: Option<u16>,
    #[command(flatten)]
    write: WriteArgs,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    analysis: AnalysisArgs,
    #[command(flatten)]
    gaps: GapArgs,
}

pub async fn run(args: Args, global: &GlobalArgs) -> Result<Exit> {
    if args.ids.is_empty() && !args.all && !terminal::is_interactive() {
        bail!("name a finding's id from `kubectl extguard check`, or pass --all: there is no terminal to ask on");
    }
    let session = Session::open(global, &args.input).await?;
    let mut writer = Writer::open(&session, &args.write).await?;
    let result = fix(&args, &session, &mut writer).await;
    writer.finish(result)
}

async fn fix(args: &Args, session: &Session, writer: &mut Writer<'_>) -> Result<Exit> {
    let trials = if args.ids.is_empty() && !args.all { Trials::Affordable } else { Trials::All };
    let is_wanted = |finding: &_| choose::may_be_meant(args, session.namespace(), finding);
    let mut survey = Survey::take(&writer.run, args.analysis.options(), trials, is_wanted).await?;
    let Some(goal) = choose::goal(args, session.namespace(), &survey.findings)? else { return Ok(Exit::Failed) };
    if !survey.findings.iter().any(|finding| goal.covers(finding)) {
        writer.exit(&Outcome::Unchanged(if args.all { "No errors to fix." } else { "Nothing to fix." }.into()));
        return Ok(args.gaps.conclude(&survey.snapshot, false));
    }
    let (outcome, report) = fix::apply(&mut writer.run, &mut survey, &goal).await?;
    show(&report, &analysis::fix_command(session.global(), &args.input, &args.analysis));
    if writer.run.writes() && !report.applied.is_empty() {
        terminal::note(remaining_errors(&survey, &report));
    }
    let exit = writer.exit(&outcome);
    // Something was found, so the gaps are named but do not decide the status.
    args.gaps.conclude(&survey.snapshot, true);
    Ok(exit)
}

/// The errors of the last look at the cluster, whether or not they were to be fixed.
fn remaining_errors(survey: &Survey, report: &Report) -> String {
    let errors: Vec<&Finding> = survey.findings.iter().filter(|each| each.severity == Severity::Error).collect();
    let is_early = report.applied.iter().any(|(_, effect)| matches!(effect, Effect::NotAwaited));
    if errors.is_empty() {
        let scope = if survey.snapshot.coverage.gaps.is_empty() { "" } else { " in what could be read" };
        return format!("No errors remain{scope}.");
    }
    let verb = if errors.len() == 1 { "remains" } else { "remain" };
    let time = if is_early { " for now" } else { "" };
    let names = listing(errors.iter().map(|each| format!("{} {}", each.rule, each.id)), 6);
    format!("{} {verb}{time}: {names}.", count(errors.len(), "error"))
}

/// `command` is the command line that takes a finding's id.
fn show(report: &Report, command: &str) {
    for (remedy, effect) in &report.applied {
        let name = format!("{} {}", remedy.finding.rule, remedy.finding.id);
        let but = format!("error: the fix for {name} was applied, but");
        terminal::note(match effect {
            Effect::Worked if remedy.fix.cures => format!("Fixed {name}."),
            Effect::Worked => format!("The first aid for {name} has worked; its cause is still there."),
            Effect::NotAwaited => format!("Applied the fix for {name}, without waiting for its effect."),
            Effect::Persists(reverted) if reverted.is_empty() => format!("{but} the finding is still there"),
            Effect::Persists(reverted) => format!("{but} the finding is still there: {}", listing(reverted, 5)),
            Effect::StillWaiting(pending) => format!("{but} it is not yet so that {}", listing(pending, 5)),
            Effect::Unseen => format!("{but} the cluster could not be read again in full"),
        });
    }
    if !report.left.is_empty() {
        terminal::note(format!("{} left:", count(report.left.len(), "finding")));
    }
    for (finding, why) in &report.left {
        let command = format!("{command} {}", finding.id);
        let mut lines = vec![match why {
            Left::StillToDo => format!("Still to do: {command}"),
            Left::NeedsDecision => format!("This needs your decision: {command}"),
            Left::NoFix => "extguard has no fix to offer.".to_owned(),
            Left::ChoiceGone => format!("The chosen fix no longer applies. Choose again: {command}"),
            Left::InTheWay => format!("Next: {command}"),
            Left::OpenElsewhere => format!("Another run has its cause open for now. When that has ended: {command}"),
            Left::Unseen => format!("The cluster could not be read again in full. Try again: {command}"),
        }];
        // Where no fix would last, the advice has the setting that does.
        let none_lasts =
            finding.fixes.iter().any(|fix| !fix.put_back.is_empty()) && finding.fixes.iter().all(|fix| !fix.cures);
        if *why == Left::NoFix || none_lasts {
            lines.extend_from_slice(&finding.advice);
        }
        let lines: String = lines.iter().map(|line| format!("  {}\n", printable(line))).collect();
        terminal::show(&(render::findings::headline(finding) + "\n" + &lines));
    }
}
