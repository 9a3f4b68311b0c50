//! Writes a run's journal, which begins with its first write: a run that changes nothing leaves none.

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::journal::{Effect, Header, Journal, Record, Store, Write};
use crate::plan::Step;

pub struct Recorder {
    store: Store,
    state: Mutex<State>,
}

struct State {
    header: Header,
    journal: Option<Journal>,
    intents: u32,
    /// The lasting writes and the openings that have been neither refused nor closed.
    in_force: Vec<u32>,
}

impl Recorder {
    pub fn new(store: Store, header: Header) -> Recorder {
        Recorder { store, state: Mutex::new(State { header, journal: None, intents: 0, in_force: Vec::new() }) }
    }

    /// The run's id, once it has a journal.
    pub fn id(&self) -> Option<String> {
        let state = self.state();
        state.journal.as_ref().map(|_| state.header.id.clone())
    }

    pub fn is_undoable(&self) -> bool {
        self.state().header.undoable
    }

    /// Changes the header, unless the journal has begun.
    pub fn describe(&self, change: impl FnOnce(&mut Header)) {
        let state = &mut *self.state();
        if state.journal.is_none() {
            change(&mut state.header);
        }
    }

    /// Whether anything may have changed for good, or may be open.
    pub fn has_effect(&self) -> bool {
        !self.state().in_force.is_empty()
    }

    /// Returns the write's number once it is on disk. Without that, the write must not be sent.
    pub(super) fn intend(&self, step: &Step, uid: &str, effect: Effect) -> Result<u32> {
        let state = &mut *self.state();
        let journal = match &mut state.journal {
            Some(journal) => journal,
            none => none.insert(self.store.create(&mut state.header)?),
        };
        state.intents += 1;
        let number = state.intents;
        let is_nudge = matches!(effect, Effect::Nudge(_));
        let (object, version) = (step.target.clone(), step.version.clone());
        let write = Write { number, time: Timestamp::now(), object, version, uid: uid.into(), effect };
        journal.append(&Record::Intent(write)).context("writing the journal")?;
        if !is_nudge {
            state.in_force.push(number);
        }
        Ok(number)
    }

    /// Records what has happened already. If that fails, the journal is as after a kill, which `undo` copes with.
    pub fn note(&self, record: &Record) {
        let state = &mut *self.state();
        if let Record::Refused { number } | Record::Closed { number } = record {
            state.in_force.retain(|each| each != number);
        }
        let _ = state.journal.as_mut().map(|journal| journal.append(record));
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
