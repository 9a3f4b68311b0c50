//! `undo`: takes a run back, through the same write path as any other change.

mod select;

use anyhow::{Context as _, Result};

use super::session::{GlobalArgs, InputArgs, Session};
use super::write::{self, MAX_CONFLICTS, Mode, Proposal, WriteArgs, Writer};
use super::{Exit, terminal};
use crate::apply::journal::{Effect, Entry, Record, Run, Store};
use crate::apply::reverse::{self, Live, Reversal};
use crate::apply::{Api, Failure};
use crate::engine;
use crate::model::{View, kinds};
use crate::plan::{self, Plan, Safety, Step};
use crate::rules::{Context, Options, Severity};
use crate::source::Scope;
use select::Selection;
pub use select::named;

/// Take back the last run, or a named one
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard undo                               Take back the last run
  kubectl extguard undo 20260601-031245-1a2b --yes    Take back that run, without asking
  kubectl extguard undo --close-only                  Close what a killed run left open, and keep the rest")]
pub struct Args {
    /// A run's id, as `history` prints it, or its beginning or end
    run: Option<String>,
    /// Only close what the run opened for now and did not live to close
    #[arg(long)]
    close_only: bool,
    #[command(flatten)]
    write: WriteArgs,
}

pub async fn run(args: Args, global: &GlobalArgs) -> Result<Exit> {
    let (session, store) = (Session::open(global, &InputArgs::default()).await?, Store::of_user()?);
    let (listing, here) = (store.list()?, write::identity(&session).await?);
    let selection = select::select(&listing, args.run.as_deref(), args.close_only, &here)?;
    let writer = Writer::open(&session, &args.write).await?;
    let run = match selection {
        Selection::Run(run) => run,
        Selection::Nothing(why) => {
            terminal::note(why);
            return writer.finish(Ok(Exit::Done));
        }
        Selection::Refuse(why) => return writer.finish(Ok(write::refuse(&why, &[]))),
    };
    let whole = run.header.undoable && !args.close_only;
    let undo = Undo { session: &session, store, all: &listing.runs, run, whole };
    let mut writer = writer.undoing(&run.header.id);
    let result = undo.drive(&mut writer).await;
    writer.finish(result)
}

struct Undo<'a> {
    session: &'a Session,
    store: Store,
    all: &'a [Run],
    run: &'a Run,
    /// False when only the openings are to be closed.
    whole: bool,
}

/// Steps that admission treats alike, with whatever they need opened.
type Stages = Vec<Plan>;

impl Undo<'_> {
    async fn drive(&self, writer: &mut Writer<'_>) -> Result<Exit> {
        let (mut conflicts, work) = (0, self.work());
        let (left, failed) = 'planning: loop {
            let reversal = reverse::plan(&work, self.all, self.read(&work).await?);
            if reversal.steps.is_empty() {
                if reversal.left.is_empty() && !writer.has_written() {
                    terminal::note(format!("Nothing of run {} is left to take back.", self.run.header.id));
                }
                break (reversal.left, false);
            }
            let mut snapshot = self.session.read(Scope::Full).await?;
            let (proposal, stages, denials) =
                self.session.analyse(&mut snapshot, |view| self.propose(view, &reversal)).await;
            let (left, mut failed) = ([reversal.left, denials.clone()].concat(), !denials.is_empty());
            if stages.is_empty() {
                break (left, failed);
            }
            match writer.offer(&snapshot, &[proposal])? {
                Some(Exit::Done) => break (left, failed),
                Some(exit) => return Ok(exit),
                None => (),
            }
            // A later stage may be the one that closes a webhook, so it runs even after a failure.
            for stage in &stages {
                match writer.execute(&snapshot, stage).await {
                    Ok(()) => (),
                    Err(Failure::Stopped) => break 'planning (Vec::new(), true),
                    Err(Failure::Conflict(what)) if conflicts < MAX_CONFLICTS => {
                        conflicts += 1;
                        write::replanning(&what);
                        continue 'planning;
                    }
                    Err(failure) => failed = writer.fail(&failure) == Exit::Failed,
                }
            }
            break (left, failed);
        };
        left.iter().for_each(|line| terminal::note(format!("Left alone: {line}")));
        let complete = left.is_empty() && !failed;
        let is_exhausted = !complete && !failed && writer.mode == Mode::Write;
        if let Some(earlier) = select::before(self.all, self.run).filter(|_| is_exhausted) {
            let (id, command) = (&self.run.header.id, write::undo_command(self.session));
            terminal::note(format!(
                "No more of run {id} can be taken back. For the one before: {command} {}",
                earlier.header.id
            ));
        }
        if writer.mode == Mode::Write {
            self.mark(writer, complete, failed)?;
        }
        Ok(if complete { Exit::Done } else { Exit::Failed })
    }

    /// The runs whose openings this undo closes: an earlier attempt at it may have been killed as well.
    fn openers(&self) -> impl Iterator<Item = &Run> {
        let attempts = self.all.iter().filter(|each| each.header.undoes.as_ref() == Some(&self.run.header.id));
        attempts.chain([self.run])
    }

    /// The writes to take back. The openings come first, so that they are closed last.
    fn work(&self) -> Run {
        let openings = self.openers().flat_map(Run::left_open);
        let is_wanted =
            |entry: &&Entry| !entry.is_open() && (self.whole || matches!(entry.write.effect, Effect::Nudge(_)));
        let entries = openings.chain(self.run.entries.iter().filter(is_wanted)).cloned().collect();
        Run { entries, ..self.run.clone() }
    }

    async fn read(&self, work: &Run) -> Result<Live> {
        let api = Api(self.session.connection().context("undo needs a live cluster")?);
        let mut live = Live::new();
        for (object, version) in reverse::objects(work) {
            let found = api.find(&object, version.as_deref()).await.with_context(|| format!("cannot read {object}"))?;
            live.insert(object, found);
        }
        Ok(live)
    }

    /// What is shown, what is run, and what admission would deny. The steps must keep their order, since a restored
    /// webhook can refuse the next one: so the way is cleared for each stage, in the cluster that the last one leaves.
    fn propose(&self, view: &View, reversal: &Reversal) -> (Proposal, Stages, Vec<String>) {
        let (mut copy, mut stages, mut notes, mut denials) =
            (view.snapshot.clone(), Vec::new(), Vec::new(), Vec::new());
        let rank = |step: &Step| (step.target.group == kinds::POLICY.group).then(|| step.target.kind.clone());
        for steps in reversal.steps.chunk_by(|one, next| rank(one) == rank(next)) {
            let then = View::new(&copy, view.now);
            let cleared = engine::bypass_broken_admission(&then, &Plan::of(steps.to_vec()));
            then.into_needs().into_iter().for_each(|need| view.need(need));
            match cleared {
                Ok(cleared) => {
                    copy = plan::simulate(&copy, &cleared.plan, view.now);
                    notes.extend(cleared.notes);
                    stages.push(cleared.plan);
                }
                Err(denial) => denials.push(denial),
            }
        }
        let plan = Plan::of(stages.iter().flat_map(|stage| stage.steps.clone()));
        let caused = engine::try_plan(&Context::new(view, &self.session.packs, &Options::default()), &plan).caused;
        let errors = caused.iter().filter(|finding| finding.severity == Severity::Error);
        let header = &self.run.header;
        let summary = match self.whole {
            true => format!("Undo run {}: {}", header.id, header.summary),
            false => format!("Close what run {} left open", header.id),
        };
        let safety = if reversal.losses.is_empty() { Safety::Reversible } else { Safety::Irreversible };
        let proposal = Proposal::new(safety, summary, plan)
            .noting(reversal.losses.iter().cloned().chain(notes))
            .noting(errors.map(|finding| format!("brings back {}: {}", finding.rule, finding.message)))
            .noting(reversal.left.iter().chain(&denials).map(|line| format!("left alone: {line}")));
        (proposal, stages, denials)
    }

    /// Notes the outcome in the journals of the runs concerned.
    fn mark(&self, writer: &Writer, complete: bool, failed: bool) -> Result<()> {
        for run in self.openers().filter(|run| !failed && run.left_open().next().is_some()) {
            let closed: Vec<Record> = run.left_open().map(|it| Record::Closed { number: it.write.number }).collect();
            self.store.amend(&run.header.id, &closed)?;
        }
        if self.whole && (complete || writer.has_written()) {
            self.store.amend(&self.run.header.id, &[Record::Undone { by: writer.id(), complete }])?;
            let original = self.all.iter().find(|run| Some(&run.header.id) == self.run.header.undoes.as_ref());
            original.into_iter().try_for_each(|run| self.store.amend(&run.header.id, &[Record::Redone]))?;
        }
        Ok(())
    }
}
