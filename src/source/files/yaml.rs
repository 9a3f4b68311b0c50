//! Cuts YAML into documents at `---`, as kubectl does, and turns each into JSON.

use std::io::{BufRead, Read};
use std::mem::take;

use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, Error, NonFiniteFloatPolicy};

use super::dumps;
use super::piece::{Piece, Sink, Syntax};
use crate::model::malformed::Fault;

const LARGEST_DOCUMENT: usize = 64 << 20;
/// A list beyond this size is a dump, and is read item by item. A smaller one may share anchors between its items.
const LARGEST_UNCUT_LIST: usize = 2 << 20;

/// What Helm and kubectl print above the manifests.
const PREAMBLE: [&str; 14] = [
    "Pulled: ",
    "Digest: ",
    "NAME: ",
    "LAST DEPLOYED: ",
    "NAMESPACE: ",
    "STATUS: ",
    "REVISION: ",
    "DESCRIPTION: ",
    "TEST SUITE: ",
    "Release \"",
    "WARNING: ",
    "Warning: ",
    "%YAML",
    "%TAG",
];

pub fn split(input: &mut dyn BufRead, first_line: u64, sink: &mut Sink<'_>) -> Result<(), Fault> {
    let mut document = Document::default();
    let (mut in_notes, mut after_notes) = (false, false);
    let mut buffer = Vec::new();
    let mut number = first_line - 1;
    loop {
        number += 1;
        buffer.clear();
        let mut bounded = input.take(LARGEST_DOCUMENT as u64 + 1);
        if bounded.read_until(b'\n', &mut buffer).map_err(|error| Fault::new(number, error))? == 0 {
            break;
        }
        // Files that were joined keep their byte order marks.
        let line = buffer.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&buffer);
        if line.contains(&0) {
            return Err(Fault::new(number, "this is binary data, not YAML or JSON; UTF-16 needs a byte order mark"));
        }
        if line.starts_with(b"#") && line.trim_ascii_end().contains(&b'\r') {
            return Err(Fault::new(number, "its lines end in CR alone; save it with LF or CRLF"));
        }
        let is_separator =
            line.strip_prefix(b"---").is_some_and(|rest| rest.first().is_none_or(u8::is_ascii_whitespace));
        match line.trim_ascii_end() {
            _ if is_separator => {
                take(&mut document).finish(after_notes, sink)?;
                in_notes = false;
                document.push(line.get(3..).unwrap_or_default().trim_ascii_start(), number, sink)?;
            }
            b"NOTES:" => {
                take(&mut document).finish(after_notes, sink)?;
                (in_notes, after_notes) = (true, true);
            }
            _ if dumps::starts_a_log(line) => number = dumps::skip_log(input, line, number)?,
            b"HOOKS:" | b"MANIFEST:" => document.push(b"\n", number, sink)?,
            _ if in_notes => {}
            _ => document.push(line, number, sink)?,
        }
    }
    document.finish(after_notes, sink)
}

#[derive(Default)]
struct Document {
    text: Vec<u8>,
    line: u64,
    /// How often `kind` and `metadata` were seen at the top level.
    kinds: usize,
    metadata: usize,
    in_items: bool,
    item_indent: Option<usize>,
    /// The offset and line at which each item within `text` begins.
    items: Vec<(usize, u64)>,
    is_cut: bool,
}

impl Document {
    fn push(&mut self, line: &[u8], number: u64, sink: &mut Sink<'_>) -> Result<(), Fault> {
        let content = line.trim_ascii_start();
        let is_blank = content.first().is_none_or(|byte| *byte == b'#');
        if self.text.is_empty() {
            if is_blank || PREAMBLE.iter().any(|start| line.starts_with(start.as_bytes())) {
                return Ok(());
            }
            self.line = number;
        }
        if !is_blank {
            self.follow(content, line.len() - content.len(), number, sink)?;
        }
        self.text.extend_from_slice(line);
        if self.text.len() > LARGEST_DOCUMENT {
            return Err(Fault::new(self.line, "one YAML document is larger than the limit of 64 MiB"));
        }
        Ok(())
    }

    /// Notes where the top-level keys and the entries of `items` begin.
    fn follow(&mut self, content: &[u8], indent: usize, number: u64, sink: &mut Sink<'_>) -> Result<(), Fault> {
        let is_entry = content.strip_prefix(b"-").is_some_and(|rest| rest.first().is_none_or(u8::is_ascii_whitespace));
        // A document can be a list by itself.
        self.in_items |= is_entry && self.text.is_empty();
        if self.in_items && is_entry && indent == *self.item_indent.get_or_insert(indent) {
            self.is_cut |= self.text.len() > LARGEST_UNCUT_LIST;
            self.lift_items(sink)?;
            self.items.push((self.text.len(), number));
        } else if indent == 0 {
            self.lift_items(sink)?;
            self.in_items = content.trim_ascii_end() == b"items:";
            self.kinds += usize::from(content.starts_with(b"kind:"));
            self.metadata += usize::from(content.starts_with(b"metadata:"));
            // A parser would keep the last of each key, and so lose the first object without a word.
            if self.kinds > 1 && self.metadata > 1 {
                return Err(Fault::new(number, "a second object begins without a line `---` before it"));
            }
        }
        Ok(())
    }

    fn lift_items(&mut self, sink: &mut Sink<'_>) -> Result<(), Fault> {
        if !self.is_cut {
            return Ok(());
        }
        let items = take(&mut self.items).into_iter().rev();
        let lifted: Vec<Piece> =
            items.map(|(offset, line)| Piece::new(self.text.split_off(offset), Syntax::Yaml, line, true)).collect();
        lifted.into_iter().rev().try_for_each(sink)
    }

    fn finish(mut self, after_notes: bool, sink: &mut Sink<'_>) -> Result<(), Fault> {
        // Helm's notes are prose, which may be ruled off with dashes.
        if self.text.is_empty() || (after_notes && self.kinds == 0) {
            return Ok(());
        }
        self.lift_items(sink)?;
        if self.text.is_empty() {
            self.text.extend_from_slice(b"[]");
        }
        let item_lines = self.items.iter().map(|(_, line)| *line).collect();
        sink(Piece { item_lines, ..Piece::new(self.text, Syntax::Yaml, self.line, false) })
    }
}

/// The documents in `text`, which begins on `first_line` of its file, as JSON.
pub fn to_json(text: &str, first_line: u64) -> Result<Vec<Value>, Fault> {
    let options = serde_saphyr::options! {
        with_snippet: false,
        legacy_octal_numbers: true,
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        emit_comments: false,
        budget: serde_saphyr::budget! {
            max_depth: 120,
            max_nodes: 2_000_000,
            max_events: 4_000_000,
            max_documents: 100_000,
            enforce_alias_anchor_ratio: false,
        },
    };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| {
        let line = error.location().map_or(0, |location| location.line().saturating_sub(1));
        let hint = lines_up_to(text, line).filter_map(hint).last().unwrap_or_default();
        Fault::new(first_line + line, cause(&error, hint) + hint)
    })
}

/// The line with this index and the one before it: a parser can notice a fault a line late.
fn lines_up_to(text: &str, index: u64) -> impl Iterator<Item = &str> {
    text.lines().take(index as usize + 1).skip((index as usize).saturating_sub(1))
}

/// Whether a fault on the line with this index comes from an action of a Go or Jinja template.
pub fn has_template_action(text: &str, index: u64) -> bool {
    lines_up_to(text, index).any(is_templated)
}

fn is_templated(line: &str) -> bool {
    line.contains("{{") || line.contains("{%")
}

/// The usual reasons why text that looks right does not parse.
fn hint(line: &str) -> Option<&'static str> {
    match line.trim_start() {
        line if is_templated(line) => Some("; a template must be rendered first, as with `helm template`"),
        line if line.starts_with("```") => Some("; remove the Markdown fence"),
        line if line.starts_with("//") => Some("; JSON has no comments"),
        _ if line.contains('\u{a0}') => Some("; it has no-break spaces, as text from a web page may"),
        _ => None,
    }
}

/// Only messages that quote nothing from the document are passed on: it may be a Secret.
fn cause(error: &Error, hint: &str) -> String {
    match error {
        Error::ExternalMessage { msg, .. } => {
            let general = msg.split_once("character").map_or(msg.clone(), |(start, _)| format!("{start}character"));
            format!("not valid YAML: {general}")
        }
        Error::UnknownAnchor { .. } => {
            "not valid YAML: an alias (*) names no anchor; put such a value in quotes".into()
        }
        Error::Budget { .. }
        | Error::AliasError { .. }
        | Error::AliasReplayLimitExceeded { .. }
        | Error::AliasExpansionLimitExceeded { .. }
        | Error::AliasReplayStackDepthExceeded { .. } => {
            "the document is beyond the limits: 120 levels of nesting, 2 million values, 1 million from aliases".into()
        }
        _ if hint.is_empty() && error.to_string().contains("string") => {
            "not valid YAML: a key or tag cannot be read; a template ({{ }}) must be rendered first".into()
        }
        _ => "not valid YAML".into(),
    }
}
