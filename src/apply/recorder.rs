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
    /// The lasting writes that were not refused.
    lasting: Vec<u32>,
}

impl Recorder {
    pub fn new(store: Store, header: Header) -> Recorder {
        Recorder { store, state: Mutex::new(State { header, journal: None, intents: 0, lasting: Vec::new() }) }
    }

    /// The run's id, once it has a journal.
    pub fn id(&self) -> Option<String> {
        let state = self.state();
        state.journal.as_ref().map(|_| state.header.id.clone())
    }

    pub fn is_undoable(&self) -> bool {
        self.state().header.undoable
    }

    /// Whether anything may have changed for good.
    pub fn has_written(&self) -> bool {
        !self.state().lasting.is_empty()
    }

    /// Returns the write's number once it is on disk. Without that, the write must not be sent.
    pub(super) fn intend(&self, step: &Step, uid: &str, effect: Effect) -> Result<u32> {
        let state = &mut *self.state();
        let journal = match &mut state.journal {
            Some(journal) => journal,
            none => none.insert(self.store.create(&mut state.header)?),
        };
        state.intents += 1;
        let (number, lasts) = (state.intents, !matches!(effect, Effect::Open(_) | Effect::Nudge(_)));
        let (object, version) = (step.target.clone(), step.version.clone());
        let write = Write { number, time: Timestamp::now(), object, version, uid: uid.into(), effect };
        journal.append(&Record::Intent(write)).context("writing the journal")?;
        state.lasting.extend(lasts.then_some(number));
        Ok(number)
    }

    /// Records what has happened already. If that fails, the journal is as after a kill, which `undo` copes with.
    pub fn note(&self, record: &Record) {
        let state = &mut *self.state();
        if let Record::Refused { number } = record {
            state.lasting.retain(|each| each != number);
        }
        let _ = state.journal.as_mut().map(|journal| journal.append(record));
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
