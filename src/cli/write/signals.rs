//! Ctrl-C and its like. While the executor is at work they ask it to stop, so that it closes what it has opened.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use tokio::sync::{mpsc, watch};

use crate::cli::terminal;

pub struct Signals {
    state: Arc<Mutex<State>>,
    pub stop: watch::Receiver<bool>,
}

#[derive(Default)]
pub struct State {
    /// Whether the executor is at work.
    pub busy: bool,
    /// What to say when the process ends at once.
    pub farewell: Option<String>,
    pub received: Option<i32>,
}

impl Signals {
    pub fn listen() -> Result<Signals> {
        let (state, (stopper, stop)) = (Arc::<Mutex<State>>::default(), watch::channel(false));
        let (mut numbers, shared) = (subscribe().context("listening for signals")?, Arc::clone(&state));
        tokio::spawn(async move {
            while let Some(number) = numbers.recv().await {
                let mut state = shared.lock().unwrap_or_else(PoisonError::into_inner);
                let is_repeated = state.received.replace(number).is_some();
                if !state.busy {
                    state.farewell.iter().for_each(terminal::note);
                    exit(number);
                } else if is_repeated && number == INTERRUPT {
                    terminal::note("\nStopped at once. `kubectl extguard history` says if anything is left open.");
                    exit(number);
                } else if !is_repeated {
                    terminal::note("\nStopping, after closing whatever was opened for now.");
                    stopper.send_replace(true);
                }
            }
        });
        Ok(Signals { state, stop })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub const INTERRUPT: i32 = 2;

/// Ends with the status that a shell gives to death by this signal.
pub fn exit(number: i32) -> ! {
    if terminal::is_interactive() {
        // A prompt may have hidden it.
        let _ = console::Term::stderr().show_cursor();
    }
    std::process::exit(128 + number)
}

#[cfg(unix)]
fn subscribe() -> std::io::Result<mpsc::UnboundedReceiver<i32>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (sender, receiver) = mpsc::unbounded_channel();
    for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
        let (mut stream, sender) = (signal(kind)?, sender.clone());
        tokio::spawn(async move { while stream.recv().await.is_some() && sender.send(kind.as_raw_value()).is_ok() {} });
    }
    Ok(receiver)
}

#[cfg(not(unix))]
fn subscribe() -> std::io::Result<mpsc::UnboundedReceiver<i32>> {
    let (sender, receiver) = mpsc::unbounded_channel();
    tokio::spawn(async move { while tokio::signal::ctrl_c().await.is_ok() && sender.send(INTERRUPT).is_ok() {} });
    Ok(receiver)
}
