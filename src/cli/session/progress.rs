//! The progress bar of a live read.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::source::Progress;

const TEMPLATE: &str = "{spinner} Reading {prefix} {bar:24} {pos}/{len}  {msg}";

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
