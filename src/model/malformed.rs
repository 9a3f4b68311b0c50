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

    /// An error in the JSON value at `path`. Its line counts from the start of that value.
    pub fn in_json(path: &str, error: &serde_json::Error) -> Fault {
        Fault::new(error.line() as u64, describe(path, error))
    }

    /// The same fault, in a text that begins on `first_line` of its file.
    pub fn below(self, first_line: u64) -> Fault {
        Fault { line: first_line + self.line.saturating_sub(1), ..self }
    }
}

/// Parses `text`, the value of the field at `path` (empty: the whole object).
pub fn parse<'a, T: Deserialize<'a>>(path: &str, text: &'a str) -> Result<T, Malformed> {
    parse_with_line(path, text).map_err(|fault| Malformed(fault.cause))
}

pub fn parse_with_line<'a, T: Deserialize<'a>>(path: &str, text: &'a str) -> Result<T, Fault> {
    serde_json::from_str(text).map_err(|error| {
        // Following the path copies every key, so it is left to a second pass over what has failed.
        let tracked = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text));
        let within = tracked.err().map(|error| error.path().to_string()).unwrap_or_default();
        let separator = if within.starts_with('[') { "" } else { "." };
        Fault::in_json(&format!("{path}{separator}{}", within.escape_debug()), &error)
    })
}

/// `path` leads to the value that the error is about.
pub fn describe(path: &str, error: &serde_json::Error) -> Malformed {
    let message = error.to_string();
    let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
    if message.starts_with("recursion limit") {
        return Malformed("it is nested more than 128 levels deep".into());
    }
    if error.classify() != Category::Data {
        return Malformed(format!("not valid JSON: {message}"));
    }
    let path = path.trim_matches('.');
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
