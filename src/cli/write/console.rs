//! Shows a workflow's events on the terminal, and asks its questions there.

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use console::style;

use super::progress::Progress;
use super::report::{Report, Shown};
use super::{WriteArgs, consent, remind_of, undo_command};
use crate::cli::session::{ReadingBar, Session};
use crate::cli::signals;
use crate::cli::terminal;
use crate::model::Snapshot;
use crate::model::prose::{count, listing};
use crate::plan::Proposal;
use crate::render::{self, printable};
use crate::rules::Finding;
use crate::source::Cluster;
use crate::workflows::{Answer, Error, Event, Frontend, Mode, Question, Receipt};

pub struct Console {
    args: WriteArgs,
    mode: Mode,
    /// `None` for files.
    cluster: Option<Cluster>,
    undo_command: String,
    progress: Progress,
    state: Mutex<State>,
}

struct State {
    reading: ReadingBar,
    /// Those that the user has seen, whatever the answer was.
    shown: Vec<Proposal>,
    /// The same as kubectl commands, where nothing is written.
    commands: Vec<String>,
    has_worked: bool,
    output_error: Option<anyhow::Error>,
}

impl Frontend for Console {
    fn event(&self, event: Event<'_>) {
        match event {
            Event::Reading(progress) => self.state().reading.show(progress),
            Event::ReadingEnded => self.state().reading.clear(),
            Event::LeftOpen { run, entry, is_certain } => remind_of(run, entry, is_certain, &self.undo_command),
            Event::OpenElsewhere { object, run } => {
                terminal::note(format!("warning: run {run} has {object} open for now, which may hide a finding"));
            }
            Event::Preview { snapshot, proposals, findings } => {
                if let Err(error) = self.preview(snapshot, proposals, findings) {
                    self.state().output_error = Some(error);
                }
            }
            Event::Replanning(what) => terminal::note(format!("{what}. Reading the cluster and planning again.")),
            Event::Working => {
                self.state().has_worked = true;
                signals::set_busy();
            }
            Event::Idle(receipt) => signals::set_idle(receipt.map(|receipt| self.farewell(receipt))),
            Event::Executor(event) => self.progress.show(event),
            Event::Wave { number, of, size } => {
                terminal::note(format!("Wave {number} of {of}: {}", count(size, "object")));
            }
            Event::Reached(states) => terminal::note(format!("Done: {}.", listing(states, 3))),
            Event::Failed(failure) => terminal::note(format!("error: {failure}")),
        }
    }

    fn consent(&self, question: &Question<'_>) -> Result<Answer, Error> {
        let text = format!("{} in context {}?", question.action, self.context().unwrap_or_default());
        consent::ask(&self.args, &text, question.name_to_type).map_err(|error| Error::NoConsent(format!("{error:#}")))
    }
}

impl Console {
    pub fn new(session: &Session, args: &WriteArgs, mode: Mode) -> Console {
        let reading = session.reading_bar();
        let state = State { reading, shown: Vec::new(), commands: Vec::new(), has_worked: false, output_error: None };
        Console {
            args: args.clone(),
            mode,
            cluster: session.cluster().cloned(),
            undo_command: undo_command(session),
            progress: Progress::new(args.output),
            state: Mutex::new(state),
        }
    }

    fn preview(&self, snapshot: &Snapshot, proposals: &[Proposal], findings: &[Finding]) -> Result<()> {
        for finding in findings {
            terminal::show(&(render::findings::headline(finding) + "\n"));
        }
        let previews = proposals.iter().map(render::plan::preview).collect::<Vec<String>>().join("\n");
        let mut state = self.state();
        state.shown.extend_from_slice(proposals);
        if self.mode != Mode::Write {
            state.commands = render::plan::commands_for(snapshot, proposals);
        }
        let context = style(printable(self.context().unwrap_or_default())).cyan().bold();
        let text = format!("In context {context}:\n{previews}");
        match self.mode {
            Mode::Script => {
                terminal::script(self.args.output, &render::plan::script(&previews, &state.commands))?;
                terminal::note("Nothing was written: this plan is not made from a live cluster alone.");
            }
            Mode::ClientDryRun => {
                terminal::tell(self.args.output, &text)?;
                terminal::note("Nothing was written (dry run).");
            }
            Mode::ServerDryRun => terminal::tell(self.args.output, &text)?,
            Mode::Write => terminal::show(&text),
        }
        Ok(())
    }

    pub fn farewell(&self, Receipt { id, is_undoable }: &Receipt) -> String {
        if *is_undoable {
            format!("This was run {id}. To take it back: {} {id}", self.undo_command)
        } else {
            format!("This was run {id}. It has no undo.")
        }
    }

    /// Whether all that was shown, run to its end, leaves nothing to undo.
    pub fn has_left_no_trace(&self) -> bool {
        let shown = &self.state().shown;
        !shown.is_empty() && shown.iter().all(|proposal| proposal.plan.leaves_no_trace())
    }

    pub fn has_worked(&self) -> bool {
        self.state().has_worked
    }

    /// Fails if a preview could not be printed.
    pub fn check_output(&self) -> Result<()> {
        self.state().output_error.take().map_or(Ok(()), Err)
    }

    /// Prints the document that `-o` asks for.
    pub fn report(&self, succeeded: bool, receipt: Option<Receipt>) -> Result<()> {
        let (state, dry_run) = (self.state(), self.mode != Mode::Write);
        let report = Report {
            cluster: self.cluster.as_ref().map(Cluster::identity),
            context: self.context(),
            dry_run,
            succeeded,
            run: receipt.map(|receipt| receipt.id),
            plans: state.shown.iter().map(Shown::of).collect(),
            commands: dry_run.then_some(&state.commands),
        };
        terminal::print(&report.render(self.args.output)?)
    }

    fn context(&self) -> Option<&str> {
        self.cluster.as_ref().map(Cluster::context_name)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
