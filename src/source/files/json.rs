//! Cuts a stream of JSON values into pieces. Only brackets and quotes are followed; serde_json judges the rest.

use std::io::BufRead;
use std::mem::take;

use super::piece::{Piece, Sink, Syntax};
use crate::model::malformed::Fault;

/// For one object. No API server stores a fortieth of it.
const LARGEST_OBJECT: usize = 64 << 20;
/// For a snapshot, which is one document, and for what is left of a list without its items.
const LARGEST_COLLECTION: usize = 512 << 20;
/// For one object. A parsed value can take a hundred times the memory of its text.
const MOST_VALUES: usize = 500_000;
const DEEPEST: usize = 128;
/// Room for this much spares most documents of a stream from being moved while they grow.
const SMALL_OBJECT: usize = 1 << 10;

/// Whether input that starts like this is JSON, and not a YAML map or list in brackets.
pub fn starts(input: &[u8]) -> bool {
    let mut marks = input.iter().filter(|byte| !byte.is_ascii_whitespace()).peekable();
    marks.next_if_eq(&&b'[');
    marks.next() == Some(&b'{') && matches!(marks.next(), Some(b'"' | b'}') | None)
}

/// Reads to the end, or up to something that is no JSON object or list, such as `---`. Returns the line reached.
pub fn split(input: &mut dyn BufRead, first_line: u64, sink: &mut Sink<'_>) -> Result<u64, Fault> {
    let mut splitter = Splitter { line: first_line, ..Splitter::default() };
    loop {
        let chunk = input.fill_buf().map_err(|error| Fault::new(splitter.line, error))?;
        if chunk.is_empty() && splitter.depth > 0 {
            return Err(Fault::new(splitter.line, "the JSON ends too early: the file is cut off, or lacks a bracket"));
        }
        let (length, used) = (chunk.len(), splitter.feed(chunk, sink)?);
        input.consume(used);
        if used < length || length == 0 {
            return Ok(splitter.line);
        }
        splitter.check_limits()?;
    }
}

#[derive(Default)]
struct Splitter {
    line: u64,
    depth: usize,
    in_string: bool,
    escaped: bool,
    /// Whether the list that is open at depth 2 is the document's `items`.
    in_items: bool,
    document: Vec<u8>,
    document_line: u64,
    item: Vec<u8>,
    /// Set while an item is being lifted out.
    item_line: Option<u64>,
    /// The values of the object that is being read, counted by commas and opening brackets.
    values: usize,
    /// The same for the document, while one of its items is read.
    values_of_document: usize,
    /// Whether the document is a list by itself. It is passed on as `{"items": [...]}`.
    is_bare_list: bool,
    has_items: bool,
    is_snapshot: bool,
}

impl Splitter {
    fn check_limits(&self) -> Result<(), Fault> {
        let line = self.item_line.unwrap_or(self.document_line);
        let is_collection = self.has_items || self.is_snapshot;
        if self.values > MOST_VALUES {
            Err(Fault::new(line, "one JSON object has more than the limit of 500,000 values"))
        } else if self.item.len() > LARGEST_OBJECT || (!is_collection && self.document.len() > LARGEST_OBJECT) {
            Err(Fault::new(line, "one JSON object is larger than the limit of 64 MiB"))
        } else if self.document.len() > LARGEST_COLLECTION {
            Err(Fault::new(line, "one JSON document is larger than the limit of 512 MiB"))
        } else {
            Ok(())
        }
    }

    /// Returns how many bytes belong to the JSON stream.
    fn feed(&mut self, chunk: &[u8], sink: &mut Sink<'_>) -> Result<usize, Fault> {
        let (mut at, mut copied) = (0, 0);
        while let Some(&byte) = chunk.get(at) {
            if self.in_string {
                at = self.pass_string(chunk, at)?;
                continue;
            }
            if self.depth == 0 && !matches!(byte, b'{' | b'[') && !byte.is_ascii_whitespace() {
                return Ok(at);
            }
            at += 1;
            match byte {
                b'"' => self.in_string = true,
                b',' => self.values += 1,
                b'\n' => {
                    // Indentation is most of what kubectl prints.
                    self.line += 1;
                    self.copy(chunk, &mut copied, at);
                    while chunk.get(at..at + 4) == Some(b"    ") {
                        at += 4;
                    }
                    copied = at;
                }
                b'{' | b'[' => {
                    if self.depth <= 2 {
                        self.copy(chunk, &mut copied, at - 1);
                        self.open(byte);
                    }
                    self.depth += 1;
                    self.values += 1;
                    if self.depth > DEEPEST {
                        return Err(Fault::new(self.line, "it is nested more than 128 levels deep"));
                    }
                }
                b'}' | b']' => {
                    self.depth -= 1;
                    if self.depth <= 2 {
                        self.copy(chunk, &mut copied, at);
                        self.close(sink)?;
                    }
                }
                _ => {}
            }
        }
        self.copy(chunk, &mut copied, chunk.len());
        Ok(chunk.len())
    }

    /// Returns the position after the closing quote, or the end of the chunk.
    fn pass_string(&mut self, chunk: &[u8], mut at: usize) -> Result<usize, Fault> {
        if take(&mut self.escaped) {
            return Ok(at + 1);
        }
        while let Some(length) = chunk.get(at..).and_then(|rest| memchr::memchr3(b'"', b'\\', b'\n', rest)) {
            at += length + 1;
            match chunk.get(at - 1) {
                Some(b'"') => {
                    self.in_string = false;
                    return Ok(at);
                }
                Some(b'\\') if at < chunk.len() => at += 1,
                Some(b'\\') => self.escaped = true,
                _ => return Err(Fault::new(self.line, "not valid JSON: a string lacks its closing quote")),
            }
        }
        Ok(chunk.len())
    }

    fn copy(&mut self, chunk: &[u8], copied: &mut usize, until: usize) {
        let target = if self.item_line.is_some() { &mut self.item } else { &mut self.document };
        target.extend_from_slice(chunk.get(*copied..until).unwrap_or_default());
        *copied = until;
    }

    fn open(&mut self, bracket: u8) {
        match (self.depth, bracket) {
            (0, _) => {
                self.document = Vec::with_capacity(SMALL_OBJECT);
                (self.document_line, self.values) = (self.line, 0);
                (self.has_items, self.is_snapshot) = (false, false);
                self.is_bare_list = bracket == b'[';
                if self.is_bare_list {
                    self.document.extend_from_slice(b"{\"items\":");
                    (self.depth, self.in_items) = (1, true);
                }
            }
            (1, _) => {
                let key = self.document.trim_ascii_end().strip_suffix(b":").map(<[u8]>::trim_ascii_end);
                let is_list_at = |name: &[u8]| bracket == b'[' && key.is_some_and(|key| key.ends_with(name));
                self.in_items = is_list_at(b"\"items\"");
                if is_list_at(b"\"objects\"") {
                    let start = self.document.get(..1 << 20).unwrap_or(&self.document);
                    self.is_snapshot = memchr::memmem::find(start, b"\"extguard.dev/v").is_some();
                }
            }
            (_, b'{') if self.in_items => {
                // The place is held, so that the commas between items are still checked.
                self.document.extend_from_slice(b"null");
                self.item_line = Some(self.line);
                self.has_items = true;
                // The comma before an item does not count, since a list can be of any length.
                self.values_of_document = take(&mut self.values).saturating_sub(1);
            }
            // A snapshot's objects are parsed one by one.
            _ if self.is_snapshot => self.values = 0,
            _ => {}
        }
    }

    fn close(&mut self, sink: &mut Sink<'_>) -> Result<(), Fault> {
        self.check_limits()?;
        if self.is_bare_list && self.depth == 1 {
            self.document.push(b'}');
            self.depth = 0;
        }
        if let Some(line) = self.item_line.take() {
            let text = self.item.clone();
            self.item.clear();
            self.values = self.values_of_document;
            self.document.extend((line..self.line).map(|_| b'\n'));
            sink(Piece::new(text, Syntax::Json, line, true))
        } else if self.depth == 0 {
            sink(Piece::new(take(&mut self.document), Syntax::Json, self.document_line, false))
        } else {
            Ok(())
        }
    }
}
