//! Cuts a stream of JSON values into pieces. Only brackets and quotes are followed; serde_json judges the rest.

use std::io::BufRead;
use std::mem::take;

use super::piece::{Piece, Sink, Syntax};
use crate::model::malformed::Fault;

/// High, because a snapshot is one document. The items of a list count one by one.
const LARGEST_DOCUMENT: usize = 512 << 20;
const DEEPEST: usize = 128;

/// Whether input that starts like this is JSON, and not a YAML map in braces.
pub fn starts(input: &[u8]) -> bool {
    let mut marks = input.iter().filter(|byte| !byte.is_ascii_whitespace());
    marks.next() == Some(&b'{') && matches!(marks.next(), Some(b'"' | b'}') | None)
}

/// Reads to the end, or up to something that is no JSON object, such as `---`. Returns the line that was reached.
pub fn split(input: &mut dyn BufRead, sink: &mut Sink<'_>) -> Result<u64, Fault> {
    let mut splitter = Splitter { line: 1, ..Splitter::default() };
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
        if splitter.document.len().max(splitter.item.len()) > LARGEST_DOCUMENT {
            return Err(Fault::new(splitter.document_line, "one JSON document is larger than the limit of 512 MiB"));
        }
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
}

impl Splitter {
    /// Returns how many bytes belong to the JSON stream.
    fn feed(&mut self, chunk: &[u8], sink: &mut Sink<'_>) -> Result<usize, Fault> {
        let (mut at, mut copied) = (0, 0);
        while let Some(&byte) = chunk.get(at) {
            if self.in_string {
                at = self.pass_string(chunk, at)?;
                continue;
            }
            if self.depth == 0 && byte != b'{' && !byte.is_ascii_whitespace() {
                return Ok(at);
            }
            at += 1;
            match byte {
                b'"' => self.in_string = true,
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
            (0, _) => (self.document, self.document_line) = (Vec::new(), self.line),
            (1, _) => {
                let key = self.document.trim_ascii_end().strip_suffix(b":").map(<[u8]>::trim_ascii_end);
                self.in_items = bracket == b'[' && key.is_some_and(|key| key.ends_with(b"\"items\""));
            }
            (_, b'{') if self.in_items => {
                // The place is held, so that the commas between items are still checked.
                self.document.extend_from_slice(b"null");
                self.item_line = Some(self.line);
            }
            _ => {}
        }
    }

    fn close(&mut self, sink: &mut Sink<'_>) -> Result<(), Fault> {
        if let Some(line) = self.item_line.take() {
            let text = self.item.clone();
            self.item.clear();
            self.document.extend((line..self.line).map(|_| b'\n'));
            sink(Piece::new(text, Syntax::Json, line, true))
        } else if self.depth == 0 {
            sink(Piece::new(take(&mut self.document), Syntax::Json, self.document_line, false))
        } else {
            Ok(())
        }
    }
}
