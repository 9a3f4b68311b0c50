//! One command's writing, from the first question to the last line.

use std::time::Duration;

use anyhow::{Context, Result};
use console::style;

use super::progress::Progress;
use super::report::{Report, Shown};
use super::signals::{self, Signals};
use super::{Mode, WriteArgs, consent, openings};
use crate::apply::journal::{ClusterId, Ending, Header, Record, Store};
use crate::apply::{Api, Executor, Failure, Pending, Recorder, Settings};
use crate::cli::session::Session;
use crate::cli::{Exit, analysis, terminal};
use crate::model::Snapshot;
use crate::model::prose::{listing, shell};
use crate::plan::{Action, Plan, Proposal, Safety, Until};
use crate::render::{self, printable};

/// `--wait=0` skips the wait for the effect, but a step that waits is part of the plan.
const MIN_TIMEOUT: Duration = Duration::from_secs(10);

/// All that it executes is one run in the history. End it with [`Writer::finish`].
pub struct Writer<'a> {
    session: &'a Session,
    args: &'a WriteArgs,
    pub mode: Mode,
    /// For [`Mode::Write`].
    journal: Option<(Store, Header)>,
    signals: Signals,
    executor: Option<Executor<'a>>,
    agreed: Vec<Proposal>,
    /// Those that the user has seen, whatever the answer was; and as kubectl commands, where nothing is written.
    shown: Vec<Proposal>,
    commands: Vec<String>,
    /// Whether [`Writer::finish`] prints the document that `-o` asks for.
    reports: bool,
}

impl<'a> Writer<'a> {
    /// Also warns of what an earlier run has left open in this cluster.
    pub async fn open(session: &'a Session, args: &'a WriteArgs) -> Result<Writer<'a>> {
        let (mode, mut journal) = (args.mode(session), None);
        if let Some(connection) = session.connection().filter(|_| mode != Mode::Script) {
            let (store, identity) = (Store::of_user()?, identity(session).await?);
            openings::remind(Api(connection), &identity, &store, &undo_command(session)).await;
            journal = (mode == Mode::Write).then(|| (store, Header::new("", identity)));
        }
        let (signals, reports) = (Signals::listen()?, !args.output.is_for_people());
        let (agreed, shown, commands) = Default::default();
        Ok(Writer { session, args, mode, journal, signals, executor: None, agreed, shown, commands, reports })
    }

    /// What the history calls the run. The default is the summary of the first proposal.
    pub fn titled(mut self, summary: &str) -> Self {
        self.journal.iter_mut().for_each(|(_, header)| header.summary = summary.into());
        self
    }

    /// The run saves no bodies, and `undo` refuses it.
    pub fn without_undo(mut self) -> Self {
        self.journal.iter_mut().for_each(|(_, header)| header.undoable = false);
        self
    }

    /// For a command that prints a document of its own.
    pub fn without_report(self) -> Self {
        Writer { reports: false, ..self }
    }

    pub fn undoing(mut self, id: &str) -> Self {
        self.journal.iter_mut().for_each(|(_, header)| header.undoes = Some(id.into()));
        self
    }

    /// Shows the proposals and asks, unless the user has agreed to all of it before. `Some` ends the command with
    /// that status: the user declined, or the plan was only to be printed.
    pub fn offer(&mut self, snapshot: &Snapshot, proposals: &[Proposal]) -> Result<Option<Exit>> {
        if proposals.iter().all(|proposal| proposal.is_part_of(&self.agreed)) {
            return Ok(None);
        }
        let previews = proposals.iter().map(render::plan::preview).collect::<Vec<String>>().join("\n");
        self.shown.extend_from_slice(proposals);
        if self.mode != Mode::Write {
            self.commands = render::plan::commands(snapshot, proposals.iter().map(|proposal| &proposal.plan));
        }
        if self.mode == Mode::Script {
            terminal::tell(self.args.output, &render::plan::script(&previews, &self.commands))?;
            terminal::note("Nothing was written: this plan is not made from a live cluster alone.");
            return Ok(Some(Exit::Done));
        }
        let text = format!("In context {}:\n{previews}", style(printable(self.context())).cyan().bold());
        if self.mode == Mode::Write {
            terminal::show(&text);
        } else {
            terminal::tell(self.args.output, &text)?;
        }
        if self.mode == Mode::ClientDryRun {
            terminal::note("Nothing was written (dry run).");
            return Ok(Some(Exit::Done));
        }
        let irreversible = proposals.iter().filter(|proposal| proposal.safety == Safety::Irreversible);
        let name = irreversible.map(|proposal| name_to_type(&proposal.plan)).next();
        if !self.confirm("Apply this", name)? {
            return Ok(Some(Exit::Failed));
        }
        if let Some((_, header)) = self.journal.as_mut().filter(|(_, header)| header.summary.is_empty()) {
            header.summary = listing(proposals.iter().map(|proposal| &proposal.summary), 2);
        }
        self.agreed.extend_from_slice(proposals);
        Ok(None)
    }

    /// For a command that has shown its own preview. Asks "`action` in context NAME?" where it must; with
    /// `irreversible`, that name has to be typed. A dry run needs no consent.
    pub fn confirm(&self, action: &str, irreversible: Option<&str>) -> Result<bool> {
        let question = format!("{action} in context {}?", self.context());
        let agreed = self.mode != Mode::Write || consent::ask(self.args, &question, irreversible)?;
        if !agreed {
            terminal::note(if self.has_written() { "Nothing more was written." } else { "Nothing was written." });
        }
        Ok(agreed)
    }

    /// Runs the steps of a plan that was made from `snapshot`, and does not wait for `plan.expects`. Where the mode
    /// only prints, this does nothing.
    pub async fn execute(&mut self, snapshot: &Snapshot, plan: &Plan) -> Result<(), Failure> {
        let Some(connection) =
            self.session.connection().filter(|_| matches!(self.mode, Mode::Write | Mode::ServerDryRun))
        else {
            return Ok(());
        };
        if self.executor.is_none() {
            self.executor = Some(Executor::new(connection, snapshot, self.settings()));
        }
        self.executor.iter_mut().for_each(|executor| executor.base_on(snapshot));
        self.at_work(async |executor| executor.execute(plan).await).await
    }

    /// Waits with progress, nudges what [`Until::nudged`] names, and returns what has not come true.
    pub async fn wait(&self, expects: &[Until], timeout: Duration) -> Result<Vec<Pending>, Failure> {
        self.at_work(async |executor| executor.wait(expects, timeout).await).await
    }

    /// Waits as long as `--wait` allows, and fails with what has not come true. `--wait=0` does not even look.
    pub async fn verify(&self, expects: &[Until]) -> Result<(), Failure> {
        if self.args.wait.is_zero() {
            return Ok(());
        }
        match self.wait(expects, self.args.wait).await?.as_slice() {
            [] if expects.is_empty() || self.mode != Mode::Write => Ok(()),
            [] => {
                terminal::note(format!("Done: {}.", listing(expects, 3)));
                Ok(())
            }
            pending => Err(Failure::Failed(format!("gave up waiting until {}", listing(pending, 5)))),
        }
    }

    /// Says what went wrong, and gives the status for it.
    pub fn fail(&self, failure: &Failure) -> Exit {
        if !matches!(failure, Failure::Stopped) {
            terminal::note(format!("error: {failure}"));
        }
        Exit::Failed
    }

    /// The run's id, once it has tried to write.
    pub fn id(&self) -> Option<String> {
        self.recorder()?.id()
    }

    pub fn has_written(&self) -> bool {
        self.recorder().is_some_and(Recorder::has_written)
    }

    /// Closes the journal, and says how to undo the run. After a signal, this ends the process.
    pub fn finish(self, result: Result<Exit>) -> Result<Exit> {
        let received = self.signals.state().received;
        let result = match result {
            // Status 2 says that the command could not run, and this one has.
            Err(error) if self.has_written() => Ok(self.fail(&Failure::Failed(format!("{error:#}")))),
            result => result,
        };
        let ending = match (received, &result) {
            (Some(_), _) => Ending::Interrupted,
            (None, Ok(Exit::Done | Exit::Gaps)) => Ending::Succeeded,
            (None, _) => Ending::Failed,
        };
        self.recorder().into_iter().for_each(|recorder| recorder.note(&Record::End { ending }));
        let traceless = !self.agreed.is_empty() && self.agreed.iter().all(|each| each.plan.leaves_no_trace());
        let farewell = self.signals.state().farewell.take();
        farewell.filter(|_| !(traceless && matches!(ending, Ending::Succeeded))).iter().for_each(terminal::note);
        if self.mode == Mode::ServerDryRun && self.executor.is_some() {
            terminal::note("Nothing was written (server dry run).");
        }
        let result = result.and_then(|exit| self.report(exit == Exit::Done && received.is_none()).map(|()| exit));
        received.map_or(result, |number| signals::exit(number))
    }

    fn report(&self, succeeded: bool) -> Result<()> {
        if !self.reports {
            return Ok(());
        }
        let dry_run = self.mode != Mode::Write;
        let report = Report {
            context: self.session.cluster().map(|cluster| cluster.context_name()),
            dry_run,
            succeeded,
            run: self.id().filter(|_| self.has_written()),
            plans: self.shown.iter().map(Shown::of).collect(),
            commands: dry_run.then_some(&self.commands),
        };
        terminal::print(&report.render(self.args.output)?)
    }

    async fn at_work<T: Default>(
        &self,
        work: impl AsyncFnOnce(&Executor<'a>) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let Some(executor) = &self.executor else { return Ok(T::default()) };
        self.signals.state().busy = true;
        let result = work(executor).await;
        let mut state = self.signals.state();
        (state.busy, state.farewell) = (false, self.farewell());
        match result {
            Ok(_) | Err(Failure::Conflict(_)) if state.received.is_some() => Err(Failure::Stopped),
            result => result,
        }
    }

    fn farewell(&self) -> Option<String> {
        let (recorder, id) = (self.recorder().filter(|recorder| recorder.has_written())?, self.id()?);
        Some(match recorder.is_undoable() {
            true => format!("This was run {id}. To take it back: {} {id}", undo_command(self.session)),
            false => format!("This was run {id}. It has no undo."),
        })
    }

    fn settings(&self) -> Settings {
        let progress = Progress::new(self.args.output);
        Settings {
            recorder: self.journal.clone().map(|(store, header)| Recorder::new(store, header)),
            timeout: self.args.wait.max(MIN_TIMEOUT),
            stop: self.signals.stop.clone(),
            report: Box::new(move |event| progress.show(event)),
        }
    }

    fn recorder(&self) -> Option<&Recorder> {
        self.executor.as_ref()?.recorder()
    }

    fn context(&self) -> &str {
        self.session.cluster().map_or("", |cluster| cluster.context_name())
    }
}

pub async fn identity(session: &Session) -> Result<ClusterId> {
    let api = Api(session.connection().context("this needs a live cluster")?);
    let cluster = api.cluster();
    let (server, context) = (cluster.server(), cluster.context_name());
    api.identity().await.with_context(|| format!("cannot read the cluster at {server} (context {context})"))
}

pub fn undo_command(session: &Session) -> String {
    shell(analysis::command_words(session.global(), "undo"))
}

/// The name of the first object that the plan changes for good.
fn name_to_type(plan: &Plan) -> &str {
    let lasting = plan.steps.iter().find(|step| matches!(step.action, Action::Edit(_) | Action::Delete));
    lasting.or(plan.steps.first()).map_or("yes", |step| &step.target.name)
}
