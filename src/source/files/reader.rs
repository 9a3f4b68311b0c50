//! Reads one file: one thread cuts it into pieces, others parse the pieces, and the results are gathered in order.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
use std::mem::take;
use std::path::Path;
use std::sync::Arc;
use std::thread::{self, Scope, ScopedJoinHandle};

use memchr::memmem;
use serde_json::Value;

use super::interpret::{Found, Interpreter, List};
use super::piece::{self, Piece};
use super::{dumps, encoding, json, yaml};
use crate::model::malformed::Fault;
use crate::model::prose::count;
use crate::model::{Depth, Object, Snapshot, Text};
use crate::source::intake::Intake;

/// A file cannot be asked again, so whole bodies are held for this much input, and listed fields for the rest.
const WHOLE_BUDGET: usize = 16 << 20;
const BATCH: usize = 512 << 10;
const BUFFER: usize = 256 << 10;
/// How much of a file tells what it was meant to be.
const START: u64 = 64 << 10;
/// The YAML parser recurses, with large frames.
const STACK: usize = 32 << 20;

pub const SECOND_SNAPSHOT: &str = "this is a second snapshot; only one can be read at a time";

/// How a file came to be read.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The user named it, so reading stops at the first thing that is no object.
    Named,
    /// It lay in a folder or an archive, and may be about something else.
    Found,
    /// Kustomize printed it.
    Built,
}

#[derive(Default)]
pub struct FileContents {
    pub objects: Vec<Arc<Object>>,
    /// With its line.
    pub snapshot: Option<(Box<Snapshot>, u64)>,
    /// The first one.
    pub fault: Option<Fault>,
    further_faults: usize,
    has_other_content: bool,
    breaks_at_template_action: bool,
    /// These two are only looked for in a file with a fault.
    has_template_actions: bool,
    has_keys_of_objects: bool,
}

pub enum Verdict {
    Read,
    /// Some or all of it is about something else.
    HasOtherContent,
    /// Even the parts that parse are not what a cluster would get.
    Template,
    Gap(String),
}

impl FileContents {
    pub fn verdict(&self, name: &str, role: Role) -> Verdict {
        let Some(Fault { line, cause }) = &self.fault else {
            return match self.has_other_content {
                true if dumps::reports_a_failure(name) => Verdict::Gap("the collector could not list these".into()),
                true => Verdict::HasOtherContent,
                false => Verdict::Read,
            };
        };
        let is_in_chart = Path::new(name).iter().any(|part| part == "templates");
        if role == Role::Found {
            if (is_in_chart && self.has_template_actions) || (self.breaks_at_template_action && self.objects.is_empty())
            {
                return Verdict::Template;
            }
            if self.objects.is_empty() && !self.has_keys_of_objects {
                return Verdict::HasOtherContent;
            }
        }
        let mut reason = format!("line {line}: {cause}");
        if self.further_faults > 0 {
            reason += &format!(" (and {})", count(self.further_faults, "more fault"));
        }
        Verdict::Gap(reason)
    }

    fn add_fault(&mut self, fault: Fault) {
        if self.fault.is_some() {
            self.further_faults += 1;
        } else {
            self.fault = Some(fault);
        }
    }
}

pub struct Reader<'a> {
    intake: &'a Intake,
    bytes_read: usize,
}

impl<'a> Reader<'a> {
    pub fn new(intake: &'a Intake) -> Reader<'a> {
        Reader { intake, bytes_read: 0 }
    }

    pub fn read(&mut self, input: impl Read, file: &str, role: Role) -> FileContents {
        let mut contents = FileContents::default();
        let (start, input) = match piece::peek(encoding::decoded(input), START) {
            Ok(opened) => opened,
            Err(error) => {
                return FileContents { fault: Some(Fault::new(1, error)), has_keys_of_objects: true, ..contents };
            }
        };
        let name = Text::from(file);
        let result = thread::scope(|scope| {
            let mut stream = Stream {
                reader: self,
                contents: &mut contents,
                file: &name,
                role,
                batch: Vec::new(),
                batch_bytes: 0,
                parsing: VecDeque::new(),
                untyped: Vec::new(),
            };
            let mut input = BufReader::with_capacity(BUFFER, input);
            let cut = split(&start, &mut input, &mut |piece| stream.push(piece, scope));
            // What came before a break is still of use, unless the break ends the run.
            if cut.is_ok() || role != Role::Named {
                stream.start_batch(scope)?;
                stream.gather(0)?;
            }
            cut
        });
        if let Err(fault) = result {
            contents.add_fault(fault);
        }
        if contents.fault.is_some() {
            contents.has_template_actions = memmem::find(&start, b"{{").is_some();
            contents.has_keys_of_objects = has_keys_of_objects(&start);
        }
        contents
    }
}

/// Whether text that cannot be read was meant as a manifest or a dump.
fn has_keys_of_objects(text: &[u8]) -> bool {
    // Without these bytes, a key reads the same in YAML, in JSON, and in UTF-16 that lacks its mark.
    let text: Vec<u8> = text.iter().copied().filter(|byte| !b"\0\"' ".contains(byte)).collect();
    let has = |key: &str| memmem::find(&text, key.as_bytes()).is_some();
    let is_typed = has("apiVersion:") && (has("kind:") || has("items:"));
    is_typed || (has("metadata:") && ["apiVersion:", "kind:", "uid:", "resourceVersion:"].into_iter().any(has))
}

/// The first YAML document of a small file, or null.
pub fn first_document(bytes: &[u8]) -> Result<Value, Fault> {
    let text = io::read_to_string(encoding::decoded(bytes)).map_err(|error| Fault::new(1, error))?;
    let documents = thread::scope(|scope| {
        let parser = thread::Builder::new().stack_size(STACK).spawn_scoped(scope, || yaml::to_json(&text, 1));
        join(parser.map_err(|error| Fault::new(1, error))?)
    })?;
    Ok(documents.into_iter().next().unwrap_or_default())
}

fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn split(start: &[u8], input: &mut dyn BufRead, sink: &mut piece::Sink<'_>) -> Result<(), Fault> {
    if !json::starts(start) {
        return yaml::split(input, 1, sink);
    }
    let mut line = json::split(input, 1, sink)?;
    while input.fill_buf().map_err(|error| Fault::new(line, error))?.starts_with(b"=") {
        let mut heading = Vec::new();
        input.take(START).read_until(b'\n', &mut heading).map_err(|error| Fault::new(line, error))?;
        if !dumps::starts_a_log(&heading) {
            return Err(Fault::new(line, "this is plain text, not a Kubernetes object"));
        }
        let last_of_log = dumps::skip_log(input, &heading, line)?;
        line = json::split(input, last_of_log + 1, sink)?;
    }
    yaml::split(input, line, sink)
}

struct Stream<'scope, 'env, 'a> {
    reader: &'env mut Reader<'a>,
    contents: &'env mut FileContents,
    file: &'env Text,
    role: Role,
    batch: Vec<Piece>,
    batch_bytes: usize,
    parsing: VecDeque<ScopedJoinHandle<'scope, (Depth, Vec<Found>)>>,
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
        let (interpreter, batch, role) = (self.interpreter(depth), take(&mut self.batch), self.role);
        let parse = move || {
            let mut found = Vec::new();
            for piece in batch {
                if let Err(fault) = interpreter.piece(&piece, &mut found) {
                    found.push(Found::Broken(fault));
                    if role == Role::Named {
                        break;
                    }
                }
                if !piece.is_item {
                    found.push(Found::EndOfList(List::Absent));
                }
            }
            (depth, found)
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
            let (depth, found) = join(thread);
            found.into_iter().try_for_each(|each| self.take_in(each, depth))?;
        }
        Ok(())
    }

    fn take_in(&mut self, found: Found, depth: Depth) -> Result<(), Fault> {
        match found {
            Found::Object(object) => self.contents.objects.push(object.into()),
            Found::Snapshot(_, line) if self.contents.snapshot.is_some() => {
                return Err(Fault::new(line, SECOND_SNAPSHOT));
            }
            Found::Snapshot(snapshot, line) => self.contents.snapshot = Some((snapshot, line)),
            Found::Untyped { json, line } => self.untyped.push((json, line)),
            Found::EndOfList(list) => {
                for (json, line) in take(&mut self.untyped) {
                    if let Some(found) = self.interpreter(depth).untyped_item(&json, line, &list) {
                        self.take_in(found, depth)?;
                    }
                }
            }
            Found::Foreign(fault) | Found::Broken(fault) | Found::Template(fault) if self.role == Role::Named => {
                return Err(fault);
            }
            Found::Foreign(_) => self.contents.has_other_content = true,
            Found::Broken(fault) => self.contents.add_fault(fault),
            Found::Template(fault) => {
                self.contents.breaks_at_template_action = true;
                self.contents.add_fault(fault);
            }
        }
        Ok(())
    }
}
