//! Reads streams: one thread cuts them into pieces, others parse the pieces, and the results are gathered in order.

use std::collections::VecDeque;
use std::io::Read;
use std::mem::take;
use std::thread::{self, Scope, ScopedJoinHandle};

use super::interpret::{Found, Interpreter};
use super::piece::{self, Piece};
use super::{Contents, InputError, json, yaml};
use crate::model::malformed::Fault;
use crate::model::{Depth, Text};
use crate::source::intake::{Document, Intake};

/// A file cannot be asked again, so whole bodies are held for this much input, and listed fields for the rest.
const WHOLE_BUDGET: usize = 16 << 20;
const BATCH: usize = 512 << 10;
/// The YAML parser recurses, with large frames.
const STACK: usize = 32 << 20;

pub struct Reader<'a> {
    intake: &'a Intake,
    contents: Contents,
    bytes_read: usize,
}

type Parsed = (Depth, Result<Vec<Found>, Fault>);

impl<'a> Reader<'a> {
    pub fn new(intake: &'a Intake) -> Reader<'a> {
        Reader { intake, contents: Contents::default(), bytes_read: 0 }
    }

    pub fn finish(self) -> Contents {
        self.contents
    }

    /// `in_folder` says that the user did not name this file, so it may be about something else.
    pub fn read(&mut self, input: impl Read, file: &str, in_folder: bool) -> Result<(), InputError> {
        let name = Text::from(file);
        let result = thread::scope(|scope| {
            let mut stream = Stream {
                reader: self,
                file: &name,
                in_folder,
                batch: Vec::new(),
                batch_bytes: 0,
                parsing: VecDeque::new(),
                untyped: Vec::new(),
            };
            split(input, &mut |piece| stream.push(piece, scope))?;
            stream.start_batch(scope)?;
            stream.gather(0)
        });
        result.map_err(|Fault { line, cause }| InputError::At { file: file.to_owned(), line, cause })
    }
}

fn split(input: impl Read, sink: &mut piece::Sink<'_>) -> Result<(), Fault> {
    let opened = piece::decoded(input).and_then(|input| piece::peek(input, 1024));
    let (start, mut input) = opened.map_err(|error| Fault::new(1, error))?;
    let line = if json::starts(&start) { json::split(&mut input, sink)? } else { 1 };
    yaml::split(&mut input, line, sink)
}

struct Stream<'scope, 'env, 'a> {
    reader: &'env mut Reader<'a>,
    file: &'env Text,
    in_folder: bool,
    batch: Vec<Piece>,
    batch_bytes: usize,
    parsing: VecDeque<ScopedJoinHandle<'scope, Parsed>>,
    /// Items that wait for their list's `kind`.
    untyped: Vec<(String, u64)>,
}

impl<'scope, 'env: 'scope, 'a: 'env> Stream<'scope, 'env, 'a> {
    fn push(&mut self, piece: Piece, scope: &'scope Scope<'scope, '_>) -> Result<(), Fault> {
        self.batch_bytes += piece.text.len();
        self.batch.push(piece);
        if self.batch_bytes < BATCH {
            return Ok(());
        }
        self.start_batch(scope)?;
        self.gather(thread::available_parallelism().map_or(2, |cores| cores.get().min(8)))
    }

    fn interpreter(&self, depth: Depth) -> Interpreter<'env> {
        Interpreter { intake: self.reader.intake, file: self.file, depth }
    }

    fn start_batch(&mut self, scope: &'scope Scope<'scope, '_>) -> Result<(), Fault> {
        let depth = if self.reader.bytes_read < WHOLE_BUDGET { Depth::Whole } else { Depth::SelectedFields };
        self.reader.bytes_read += take(&mut self.batch_bytes);
        let (interpreter, batch) = (self.interpreter(depth), take(&mut self.batch));
        let parse = move || {
            let mut found = Vec::new();
            let result = batch.into_iter().try_for_each(|piece| interpreter.piece(&piece, &mut found));
            (depth, result.map(|()| found))
        };
        let thread = thread::Builder::new().stack_size(STACK).spawn_scoped(scope, parse);
        self.parsing.push_back(thread.map_err(|error| Fault::new(1, error))?);
        Ok(())
    }

    /// Takes in the oldest batches, until no more than `running` are left.
    fn gather(&mut self, running: usize) -> Result<(), Fault> {
        while self.parsing.len() > running
            && let Some(thread) = self.parsing.pop_front()
        {
            let (depth, found) = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            found?.into_iter().try_for_each(|each| self.take_in(each, depth))?;
        }
        Ok(())
    }

    fn take_in(&mut self, found: Found, depth: Depth) -> Result<(), Fault> {
        let interpreter = self.interpreter(depth);
        let contents = &mut self.reader.contents;
        match found {
            Found::Object(object) => contents.objects.push(object.into()),
            Found::Snapshot(_, line) if contents.snapshot.is_some() => {
                return Err(Fault::new(line, "this is a second snapshot; only one can be read at a time"));
            }
            Found::Snapshot(snapshot, _) => contents.snapshot = Some(*snapshot),
            Found::Untyped { json, line } => self.untyped.push((json, line)),
            Found::EndOfList { item_type } => {
                for (json, line) in take(&mut self.untyped) {
                    let (Some((api_version, kind)), Ok(document)) = (&item_type, Document::parse(&json)) else {
                        return Err(Fault::new(
                            line,
                            "this item of the list is not an object with apiVersion and kind",
                        ));
                    };
                    contents.objects.push(interpreter.object(&document, api_version, kind, line)?.into());
                }
            }
            Found::Foreign(fault) if !self.in_folder => return Err(fault),
            Found::Foreign(_) => {
                self.untyped.clear();
                contents.skipped.insert(self.file.to_string());
            }
        }
        Ok(())
    }
}
