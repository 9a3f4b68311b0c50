//! The standard streams: data on stdout, all else on stderr.

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};

use anyhow::{Context, Result, bail};
use dialoguer::theme::ColorfulTheme;

use crate::render::{Format, printable};

/// Writes rendered output to stdout. A reader that has left, as `head` does, is no error.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error).context("writing the output"),
        _ => Ok(()),
    }
}

/// Writes rendered prose to stdout, or to stderr when stdout is for a program.
pub fn tell(format: Format, text: &str) -> Result<()> {
    if format.is_for_people() {
        return print(text);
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

/// Writes rendered output to stderr.
pub fn show(text: &str) {
    // There is nowhere left to report a failure to.
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Whether there is someone to ask.
pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Lets the user pick the argument that is missing. `None` if they leave the picker.
pub fn pick<T: Display>(what: &str, choices: &[T]) -> Result<Option<usize>> {
    if !is_interactive() {
        bail!("{what} is missing, and there is no terminal to ask on");
    }
    if choices.is_empty() {
        bail!("{what} is missing, and there is nothing to choose from");
    }
    let (theme, lines) = (ColorfulTheme::default(), choices.iter().map(printable));
    let picker = dialoguer::Select::with_theme(&theme).with_prompt(format!("Choose {what}")).items(lines);
    Ok(picker.default(0).max_length(15).interact_opt()?)
}
