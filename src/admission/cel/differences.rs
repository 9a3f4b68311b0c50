//! Where the crate's functions answer differently from the API server's. Such an expression stays undecided.

use kube_cel::cel::common::ast::{Expr, IdedExpr};

use super::Scope;
use super::reads::Read;
use super::tree::{descendants, string_literal};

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

pub fn may_arise(tree: &IdedExpr, reads: &[Read], scope: &Scope) -> bool {
    let parts = descendants(tree);
    let mut names: Vec<&str> = Vec::new();
    for part in &parts {
        let Expr::Call(call) = &part.expr else { continue };
        let name = call.func_name.as_str();
        let sought = call.args.first().and_then(string_literal);
        if ALWAYS.contains(&name) || (SEARCHES.contains(&name) && sought.is_none_or(str::is_empty)) {
            return true;
        }
        names.push(name);
    }
    if !names.iter().any(|name| BEYOND_ASCII.contains(name)) {
        return false;
    }
    let mut texts: Vec<&str> = parts.into_iter().filter_map(string_literal).collect();
    texts.extend(reads.iter().flat_map(|read| read.texts(scope)));
    let has_pattern = names.iter().any(|name| REGULAR_EXPRESSIONS.contains(name));
    texts.iter().any(|text| !text.is_ascii() || (has_pattern && RUST_SYNTAX.iter().any(|mark| text.contains(mark))))
}
