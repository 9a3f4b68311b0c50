//! Where the crate's functions answer differently from the API server's. Such an expression stays undecided.

use kube_cel::cel::common::ast::{Expr, IdedExpr};

use super::Variables;
use super::reads::Read;
use super::tree::string_literal;

/// The crate normalises a URL, which Go keeps as it was written, and it formats values in its own way.
const ALWAYS: [&str; 3] = ["url", "isURL", "format"];
/// The crate counts bytes where the server counts code points, and its idea of a letter or a space is Unicode's.
const BEYOND_ASCII: [&str; 11] = [
    "size",
    "charAt",
    "indexOf",
    "lastIndexOf",
    "substring",
    "lowerAscii",
    "upperAscii",
    "trim",
    "matches",
    "find",
    "findAll",
];
const REGULAR_EXPRESSIONS: [&str; 3] = ["matches", "find", "findAll"];
/// Set operations in a class, and word boundaries, for Rust; plain characters for Go. Only Rust's `\s` has the last.
const RUST_SYNTAX: [&str; 8] = ["&&", "--", "~~", r"\<", r"\>", r"\b{", "(?x", "\u{b}"];
/// These differ when they are asked to look for the empty string.
const SEARCHES: [&str; 3] = ["split", "replace", "lastIndexOf"];

/// When an operand's answer cannot be trusted.
#[derive(Clone, Copy, Debug)]
pub enum Differences {
    Never,
    Always,
    /// If a text that it reads is not ASCII.
    BeyondAscii,
    /// The same, and if a text means something else in a regular expression.
    InPatterns,
}

impl Differences {
    /// `parts` are all the nodes of the operand.
    pub fn of(parts: &[&IdedExpr]) -> Differences {
        let mut names: Vec<&str> = Vec::new();
        for part in parts {
            let Expr::Call(call) = &part.expr else { continue };
            let name = call.func_name.as_str();
            let sought = call.args.first().and_then(string_literal);
            if ALWAYS.contains(&name) || (SEARCHES.contains(&name) && sought.is_none_or(str::is_empty)) {
                return Differences::Always;
            }
            names.push(name);
        }
        if !names.iter().any(|name| BEYOND_ASCII.contains(name)) {
            return Differences::Never;
        }
        let has_pattern = names.iter().any(|name| REGULAR_EXPRESSIONS.contains(name));
        let differences = if has_pattern { Differences::InPatterns } else { Differences::BeyondAscii };
        let mut literals = parts.iter().filter_map(|part| string_literal(part));
        if literals.any(|text| differences.arise_on(text)) { Differences::Always } else { differences }
    }

    pub fn may_arise(self, reads: &[Read], variables: &Variables) -> bool {
        match self {
            Differences::Never => false,
            Differences::Always => true,
            _ => reads.iter().flat_map(|read| read.texts(variables)).any(|text| self.arise_on(text)),
        }
    }

    fn arise_on(self, text: &str) -> bool {
        let has_pattern = matches!(self, Differences::InPatterns);
        !text.is_ascii() || (has_pattern && RUST_SYNTAX.iter().any(|mark| text.contains(mark)))
    }
}
