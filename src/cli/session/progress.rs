//! The progress bar of a live read.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tokio::time::sleep;

use crate::source::Progress;

/// Quicker work shows nothing, which spares the terminal a flicker.
const DELAY: Duration = Duration::from_millis(250);
const TICK: Duration = Duration::from_millis(80);
const TEMPLATE: &str = "{spinner} Reading {prefix} {bar:24} {pos}/{len}  {msg}";

/// Shows a bar on stderr while `work` runs, if that is a terminal, and erases it afterwards.
pub async fn show<T>(progress: &Progress, context: String, work: impl Future<Output = T>) -> T {
    let draw = async {
        sleep(DELAY).await;
        let style = ProgressStyle::with_template(TEMPLATE).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(0).with_style(style).with_prefix(context).with_finish(ProgressFinish::AndClear);
        loop {
            let (done, planned, objects) = progress.counts();
            bar.set_length(planned.max(1) as u64);
            bar.set_position(done as u64);
            bar.set_message(format!("{objects} objects"));
            bar.tick();
            sleep(TICK).await;
        }
    };
    tokio::select! {
        biased;
        result = work => result,
        never = draw => never,
    }
}
