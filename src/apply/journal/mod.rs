//! The journal: one append-only file of JSON lines for each run. `docs/formats.md` describes the format.
//!
//! An intent is on disk before its write is sent. So after a kill the journal names every write that may have
//! reached the server, and the live object says whether it did.

mod record;
mod store;
#[cfg(test)]
pub(super) mod tests;

pub use record::{ClusterId, Effect, Ending, Fields, Header, Record, Write};
pub use store::{Journal, Listing, Store};

use crate::model::Text;

/// What a journal says of its run.
#[derive(Clone, Debug)]
pub struct Run {
    pub header: Header,
    /// The writes that reached the server, or may have, oldest first.
    pub entries: Vec<Entry>,
    pub ending: Option<Ending>,
    /// Whether its process is still at work.
    pub running: bool,
    /// Whether the last `undo` took all of it back, if there was one.
    pub undone: Option<bool>,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub write: Write,
    /// False if the server's answer never came.
    pub confirmed: bool,
    /// The uid of the object that it created.
    pub created: Option<Text>,
    /// For an opening or a nudge: whether it has been taken back.
    pub closed: bool,
}

impl Entry {
    /// Whether this is an opening that nobody has been seen to close.
    pub fn is_open(&self) -> bool {
        matches!(self.write.effect, Effect::Open(_)) && !self.closed
    }
}

impl Run {
    fn new(header: Header) -> Run {
        Run { header, entries: Vec::new(), ending: None, running: false, undone: None }
    }

    fn add(&mut self, record: Record) {
        let position = |run: &Run, number| run.entries.iter().rposition(|entry| entry.write.number == number);
        match record {
            Record::Run(_) => (),
            Record::Intent(write) => self.entries.push(Entry { write, confirmed: false, created: None, closed: false }),
            Record::Refused { number } => drop(position(self, number).map(|index| self.entries.remove(index))),
            Record::Written { number, uid, stored } => {
                let Some(entry) = position(self, number).and_then(|index| self.entries.get_mut(index)) else { return };
                (entry.confirmed, entry.created) = (true, uid);
                if let Effect::Edit(fields) | Effect::Open(fields) = &mut entry.write.effect {
                    for change in &mut fields.changes {
                        if let Some(real) = stored.iter().find(|each| each.path == change.path) {
                            change.after.clone_from(&real.after);
                        }
                    }
                }
            }
            Record::Closed { number } => {
                let entry = position(self, number).and_then(|index| self.entries.get_mut(index));
                entry.into_iter().for_each(|entry| entry.closed = true);
            }
            Record::End { ending } => self.ending = Some(ending),
            Record::Undone { complete, .. } => self.undone = Some(complete),
            Record::Redone => self.undone = None,
        }
    }

    /// The writes whose effect outlasts the run: all but the openings and nudges that were taken back.
    pub fn lasting(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        self.entries.iter().filter(|entry| !entry.closed)
    }

    /// What a dead process has left open.
    pub fn left_open(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| !self.running && entry.is_open())
    }

    pub fn status(&self) -> &'static str {
        match (self.running, self.undone, self.ending) {
            (true, ..) => "running",
            (_, Some(true), _) => "undone",
            (_, Some(false), _) => "partly undone",
            (_, _, Some(Ending::Succeeded)) => "succeeded",
            (_, _, Some(Ending::Failed)) => "failed",
            (_, _, Some(Ending::Interrupted) | None) => "interrupted",
        }
    }
}
