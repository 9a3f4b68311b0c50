//! The standard streams: data on stdout, all else on stderr.
//!
//! Text for people is wrapped here, and only on its way to a terminal. Documents and scripts go out as they are.

mod wrap;

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};

use anyhow::{Context, Result, bail};
use console::Term;

pub use wrap::wrap;

use crate::render::{Format, Table, printable};

/// Writes a document or a script to stdout, as it is. A reader that has left, as `head` does, is no error.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error).context("writing the output"),
        _ => Ok(()),
    }
}

/// Writes rendered prose to stdout.
pub fn say(text: &str) -> Result<()> {
    print(&fitted(text, &Term::stdout()))
}

/// A table as stdout can show it. One without headers is for a script, and is never folded.
pub fn table(table: &Table, headers: bool) -> String {
    match Term::stdout().size_checked() {
        Some((_, columns)) if headers => table.render_within(columns.into()),
        _ => table.render(headers),
    }
}

/// Writes a report to stdout, as prose or as a document.
pub fn print_as(format: Format, text: &str) -> Result<()> {
    if format.is_for_people() { say(text) } else { print(text) }
}

/// Writes a script to stdout, or to stderr when stdout is for a program.
pub fn script(format: Format, text: &str) -> Result<()> {
    if format.is_for_people() {
        return print(text);
    }
    to_stderr(text);
    Ok(())
}

/// Writes rendered prose to stdout, or to stderr when stdout is for a program.
pub fn tell(format: Format, text: &str) -> Result<()> {
    if format.is_for_people() {
        return say(text);
    }
    show(text);
    Ok(())
}

/// Writes one line of plain text to stderr, after an empty one if it starts with a line break. No other break is kept:
/// it could come from the cluster, and start a line that looks like ours.
pub fn note(text: impl Display) {
    let text = text.to_string();
    let (gap, line) = text.strip_prefix('\n').map_or(("", text.as_str()), |line| ("\n", line));
    show(&format!("{gap}{}\n", printable(line)));
}

/// Further lines are marked as part of the error, since they may be a server's own.
pub fn show_error(error: &anyhow::Error) {
    for (index, line) in format!("{error:#}").lines().enumerate() {
        note(format!("{} {line}", if index == 0 { "error:" } else { "     |" }));
    }
}

/// Writes rendered prose to stderr.
pub fn show(text: &str) {
    to_stderr(&fitted(text, &Term::stderr()));
}

fn fitted(text: &str, stream: &Term) -> String {
    match stream.size_checked() {
        Some((_, columns)) => wrap(text, columns.into()),
        None => text.to_owned(),
    }
}

fn to_stderr(text: &str) {
    // There is nowhere left to report a failure to.
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Whether there is someone to ask.
pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Fails if there is nobody to ask for the argument that is missing.
pub fn require_for(what: &str) -> Result<()> {
    if !is_interactive() {
        bail!("{what} is missing, and there is no terminal to ask on");
    }
    Ok(())
}
