//! One command's run, from the first question to the last line.

use std::sync::Arc;

use anyhow::Result;

use super::WriteArgs;
use super::console::Console;
use crate::cli::session::Session;
use crate::cli::signals;
use crate::cli::{Exit, terminal};
use crate::workflows::{Mode, Outcome, Run};

/// A [`Run`] that talks to the terminal. End it with [`Writer::finish`].
pub struct Writer<'a> {
    pub run: Run<'a>,
    pub mode: Mode,
    console: Arc<Console>,
    /// Whether [`Writer::finish`] prints the document that `-o` asks for.
    reports: bool,
}

impl<'a> Writer<'a> {
    pub async fn open(session: &'a Session, args: &WriteArgs) -> Result<Writer<'a>> {
        let settings = args.settings(signals::listen()?)?;
        let environment = session.environment();
        let mode = environment.mode(settings.mode);
        let console = Arc::new(Console::new(session, args, mode));
        let run = Run::open(environment, settings, console.clone()).await?;
        Ok(Writer { run, mode, console, reports: !args.output.is_for_people() })
    }

    /// For a command that prints a document of its own.
    pub fn without_report(self) -> Self {
        Writer { reports: false, ..self }
    }

    /// Says what the outcome has to say, and gives the status for it.
    pub fn exit(&self, outcome: &Outcome) -> Exit {
        match outcome {
            Outcome::Unchanged(why) => terminal::note(why),
            Outcome::Refused(refusal) => return super::refuse(&refusal.why, &refusal.particulars),
            Outcome::Declined if self.run.has_sent() => terminal::note("Nothing more was written."),
            Outcome::Declined => terminal::note("Nothing was written."),
            Outcome::Done | Outcome::Previewed | Outcome::Failed | Outcome::Stopped => (),
        }
        if outcome.is_success() { Exit::Done } else { Exit::Failed }
    }

    /// Closes the journal, and says how to undo the run. After a signal, this ends the process.
    pub fn finish(self, result: Result<Exit>) -> Result<Exit> {
        let Writer { run, mode, console, reports } = self;
        let has_sent = run.has_sent();
        let signal = signals::received();
        let result = after_writing(result, has_sent);
        let succeeded = signal.is_none() && matches!(result, Ok(Exit::Done | Exit::Gaps));
        let receipt = run.finish(succeeded);
        signals::set_idle(None);
        if let Some(receipt) = &receipt
            && !(succeeded && console.has_left_no_trace())
        {
            terminal::note(console.farewell(receipt));
        }
        if mode == Mode::ServerDryRun && console.has_worked() {
            terminal::note("Nothing was written (server dry run).");
        }
        let result = result.and_then(|exit| {
            console.check_output()?;
            if reports {
                console.report(succeeded && exit == Exit::Done, receipt)?;
            }
            Ok(exit)
        });
        match signal {
            Some(number) => signals::exit(number),
            None => after_writing(result, has_sent),
        }
    }
}

/// An error is status 2, which promises that nothing was written.
fn after_writing(result: Result<Exit>, has_sent: bool) -> Result<Exit> {
    match result {
        Err(error) if has_sent => {
            terminal::note(format!("error: {error:#}"));
            Ok(Exit::Failed)
        }
        result => result,
    }
}
