//! The progress bars of a live read.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use super::GlobalArgs;
use crate::cli::terminal;
use crate::render::printable;
use crate::source::Progress;

const TEMPLATE: &str = "{spinner} Reading {prefix} {bar:24} {pos}/{len}  {msg}";
const CONTEXTS_TEMPLATE: &str = "{spinner} Checking contexts {bar:16} {pos}/{len}  {wide_msg}";

/// Drawn on stderr, if that is a terminal, and erased when it is cleared or dropped.
pub struct ReadingBar {
    /// What is being read. Without it there is no bar.
    context: Option<String>,
    bar: Option<ProgressBar>,
}

impl ReadingBar {
    pub fn new(context: Option<String>) -> ReadingBar {
        ReadingBar { context, bar: None }
    }

    pub fn show(&mut self, progress: &Progress) {
        let Some(context) = &self.context else { return };
        let bar = self.bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template(TEMPLATE).unwrap_or_else(|_| ProgressStyle::default_bar());
            ProgressBar::new(0).with_style(style).with_prefix(context.clone()).with_finish(ProgressFinish::AndClear)
        });
        let (done, planned, objects) = progress.counts();
        bar.set_length(planned.max(1) as u64);
        bar.set_position(done as u64);
        bar.set_message(format!("{objects} objects"));
        bar.tick();
    }

    pub fn clear(&mut self) {
        self.bar = None;
    }
}

/// How far a run over many contexts has come: a bar on a terminal, and elsewhere a line for each that is done.
pub struct ContextsBar {
    bar: ProgressBar,
    /// The longest running first.
    running: Vec<String>,
}

impl ContextsBar {
    pub fn new(contexts: usize, global: &GlobalArgs) -> ContextsBar {
        let style = ProgressStyle::with_template(CONTEXTS_TEMPLATE).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(contexts as u64).with_style(style).with_finish(ProgressFinish::AndClear);
        if global.verbosity > 0 {
            // It would tear the lines of the log.
            bar.set_draw_target(ProgressDrawTarget::hidden());
        }
        bar.enable_steady_tick(Duration::from_millis(100));
        ContextsBar { bar, running: Vec::new() }
    }

    pub fn start(&mut self, context: &str) {
        self.running.push(context.to_owned());
        self.bar.set_message(printable(self.running.join(", ")));
    }

    pub fn end(&mut self, context: &str, result: &str) {
        self.running.retain(|each| each != context);
        self.bar.set_message(printable(self.running.join(", ")));
        self.bar.inc(1);
        if self.bar.is_hidden() {
            let (done, all) = (self.bar.position(), self.bar.length().unwrap_or_default());
            terminal::note(format!("[{done}/{all}] {context}: {result}"));
        }
    }
}
