//! What the executor is doing, as it happens.

use std::io::IsTerminal;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::apply::{Event, Pending};
use crate::cli::terminal;
use crate::render::{Format, printable};

/// How often a log without a terminal hears that the wait goes on.
const LOG_EVERY: Duration = Duration::from_secs(15);

pub struct Progress {
    format: Format,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    spinner: Option<ProgressBar>,
    logged: Option<Instant>,
}

impl Progress {
    pub fn new(format: Format) -> Progress {
        Progress { format, state: Mutex::default() }
    }

    pub fn show(&self, event: Event) {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if !matches!(event, Event::Waiting([_, ..])) {
            state.spinner.take().iter().for_each(ProgressBar::finish_and_clear);
        }
        match event {
            // A reader that has left must not keep a webhook open.
            Event::Did(text) => drop(terminal::tell(self.format, &(printable(text) + "\n"))),
            Event::Warning(text) => terminal::note(format!("warning: {text}")),
            Event::Waiting([]) => (),
            Event::Waiting([first, others @ ..]) => state.wait(first, others.len()),
        }
    }
}

impl State {
    fn wait(&mut self, first: &Pending, others: usize) {
        let more = if others == 0 { String::new() } else { format!(", and for {others} more") };
        let line = printable(format!("Waiting until {first}{more}"));
        if std::io::stderr().is_terminal() {
            self.spinner.get_or_insert_with(spinner).set_message(line);
        } else if self.logged.is_none_or(|time| time.elapsed() >= LOG_EVERY) {
            self.logged = Some(Instant::now());
            terminal::note(line);
        }
    }
}

fn spinner() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}");
    let spinner = ProgressBar::new_spinner().with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}
