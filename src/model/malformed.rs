//! Says what is wrong with an object by the field's path and type, and never by its value.

use serde::Deserialize;
use serde_json::error::Category;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub String);

/// What is wrong, and on which line.
#[derive(Debug)]
pub struct Fault {
    pub line: u64,
    pub cause: String,
}

impl Fault {
    pub fn new(line: u64, cause: impl ToString) -> Fault {
        Fault { line, cause: cause.to_string() }
    }

    /// An error in `text`, the value of the field at `path`, which begins on `first_line`.
    pub fn in_json(first_line: u64, path: &str, text: &str, error: &serde_json::Error) -> Fault {
        Fault::new(first_line + (error.line() as u64).saturating_sub(1), describe(path, text, error))
    }
}

/// Parses `text`, the value of the field at `path` (empty: the whole object).
pub fn parse<'a, T: Deserialize<'a>>(path: &str, text: &'a str) -> Result<T, Malformed> {
    serde_json::from_str(text).map_err(|error| describe(path, text, &error))
}

pub fn describe(path: &str, text: &str, error: &serde_json::Error) -> Malformed {
    let message = error.to_string();
    let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
    if message.starts_with("recursion limit") {
        return Malformed("it is nested more than 128 levels deep".into());
    }
    if error.classify() != Category::Data {
        return Malformed(format!("not valid JSON: {message}"));
    }
    let lines_before: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    // A missing field is noticed at the closing brace, and is the fault of the map that it closes.
    let offset = lines_before + error.column() + usize::from(message.starts_with("missing field"));
    let path = format!("{path}{}", path_at(text, offset));
    let path = path.trim_start_matches('.');
    let path = if path.is_empty() { "the document" } else { path };
    Malformed(match (message.strip_prefix("invalid type: "), message.rsplit_once(", expected ")) {
        (Some(found), Some((_, expected))) => {
            let (expected, found) = (expected_type(expected), found_type(found));
            let needs_quotes = expected == "a string" && (found.ends_with("number") || found == "true or false");
            format!("{path} must be {expected}, not {found}{}", if needs_quotes { "; put it in quotes" } else { "" })
        }
        _ if message.starts_with("missing field") || message.starts_with("duplicate field") => {
            format!("{path}: {message}")
        }
        _ => format!("{path} has a value that is not valid there"),
    })
}

fn expected_type(expected: &str) -> &'static str {
    match expected {
        "i32" | "i64" | "u32" | "u64" => "a whole number",
        "a boolean" => "true or false",
        "a sequence" => "a list",
        "IntOrString" => "a whole number or a string",
        "Quantity" | "Time" | "MicroTime" => "a string",
        _ if expected.contains("string") => "a string",
        _ => "a map",
    }
}

fn found_type(found: &str) -> &'static str {
    match found.split([' ', ',']).next().unwrap_or_default() {
        "string" => "a string",
        "integer" => "a number",
        "floating" => "a decimal number",
        "boolean" => "true or false",
        "sequence" => "a list",
        "map" => "a map",
        _ => "empty",
    }
}

/// The path, such as `.ports[1].name`, of the value that the JSON text has reached after `offset` bytes.
fn path_at(text: &str, offset: usize) -> String {
    enum Level {
        Map { key: String, has_key: bool },
        List(usize),
    }
    let mut levels = Vec::new();
    let (mut in_string, mut escaped) = (false, false);
    // The last byte is the end of a wrong scalar, or the start of a wrong map or list: it opens nothing.
    for (_, c) in text.char_indices().take_while(|(at, _)| at + 1 < offset || text.as_bytes().get(*at) == Some(&b':')) {
        match (c, levels.last_mut()) {
            ('"', _) if !escaped => in_string = !in_string,
            (_, Some(Level::Map { key, has_key: false })) if in_string => key.push(c),
            _ if in_string => {}
            ('{', _) => levels.push(Level::Map { key: String::new(), has_key: false }),
            ('[', _) => levels.push(Level::List(0)),
            ('}' | ']', _) => drop(levels.pop()),
            (':', Some(Level::Map { has_key, .. })) => *has_key = true,
            (',', Some(Level::List(index))) => *index += 1,
            (',', Some(map)) => *map = Level::Map { key: String::new(), has_key: false },
            _ => {}
        }
        escaped = in_string && !escaped && c == '\\';
    }
    let step = |level: &Level| match level {
        Level::Map { key, has_key: true } => format!(".{}", key.escape_debug()),
        Level::Map { .. } => String::new(),
        Level::List(index) => format!("[{index}]"),
    };
    levels.iter().map(step).collect()
}
