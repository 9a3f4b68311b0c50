//! Ctrl-C and its like. While the executor is at work they ask it to stop, so that it closes what it has opened.

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use tokio::sync::{mpsc, watch};

use crate::cli::terminal;

/// One for the process, however many runs it makes: a handler cannot be taken away again.
static STATE: Mutex<State> = Mutex::new(State { stopper: None, is_busy: false, farewell: None, received: None });

struct State {
    stopper: Option<watch::Sender<bool>>,
    /// Whether the executor is at work.
    is_busy: bool,
    /// What to say when the process ends at once.
    farewell: Option<String>,
    received: Option<i32>,
}

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The result turns true when the executor should stop.
pub fn listen() -> Result<watch::Receiver<bool>> {
    let mut state = state();
    if let Some(stopper) = &state.stopper {
        return Ok(stopper.subscribe());
    }
    let mut numbers = subscribe().context("listening for signals")?;
    tokio::spawn(async move {
        while let Some(number) = numbers.recv().await {
            handle(number);
        }
    });
    Ok(state.stopper.insert(watch::Sender::new(false)).subscribe())
}

fn handle(number: i32) {
    let mut state = state();
    let is_repeated = state.received.replace(number).is_some();
    if !state.is_busy {
        if let Some(farewell) = &state.farewell {
            terminal::note(farewell);
        }
        exit(number);
    }
    if is_repeated && number == INTERRUPT {
        terminal::note("\nStopped at once. `kubectl extguard history` says if anything is left open.");
        exit(number);
    }
    if !is_repeated && let Some(stopper) = &state.stopper {
        terminal::note("\nStopping, after closing whatever was opened for now.");
        stopper.send_replace(true);
    }
}

pub fn set_busy() {
    state().is_busy = true;
}

pub fn set_idle(farewell: Option<String>) {
    let mut state = state();
    state.is_busy = false;
    state.farewell = farewell;
}

pub fn received() -> Option<i32> {
    state().received
}

const INTERRUPT: i32 = 2;

/// For a prompt, where Ctrl-C arrives as a key.
pub fn exit_as_interrupted() -> ! {
    if let Some(farewell) = &state().farewell {
        terminal::note(farewell);
    }
    exit(INTERRUPT)
}

/// Ends with the status that a shell gives to death by this signal.
pub fn exit(number: i32) -> ! {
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
