//! Waiting for conditions.

use std::thread::sleep;
use std::time::{Duration, Instant};

/// Only a failing test waits this long, so it is sized for a machine with far more work than cores.
pub const PATIENCE: Duration = Duration::from_secs(240);

/// Asks until there is an answer, and panics with `what` if none comes.
#[track_caller]
pub fn wait_for<T>(what: &str, answer: impl FnMut() -> Option<T>) -> T {
    wait_within(PATIENCE, what, answer)
}

#[track_caller]
pub fn wait_within<T>(patience: Duration, what: &str, mut answer: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(answer) = answer() {
            return answer;
        }
        assert!(started.elapsed() < patience, "gave up after {patience:?} waiting until {what}");
        sleep((started.elapsed() / 8).clamp(Duration::from_millis(20), Duration::from_millis(500)));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}
