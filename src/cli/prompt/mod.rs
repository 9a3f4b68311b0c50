//! Questions on the terminal: a list that filters as you type, and a line of text. Esc leaves either without an answer.
//!
//! They are drawn in dialoguer's theme, but read their keys here. dialoguer's `FuzzySelect` tells rows apart by their
//! text, so it confuses two that were cut to the same; its `MultiSelect` cannot filter; and its `Input` ignores Esc.

mod filter;
mod layout;
mod line;
mod picker;
mod screen;

use std::fmt::Display;

use anyhow::{Result, bail};
use console::{Key, style};
use dialoguer::theme::{ColorfulTheme, Theme};

pub use picker::Picker;

use super::terminal;
use crate::render::printable;
use line::Line;
use screen::Screen;

/// Lets the user pick the argument that is missing. `None` if they leave the picker.
pub fn pick<T: Display>(what: &str, choices: &[T]) -> Result<Option<usize>> {
    terminal::require_for(what)?;
    if choices.is_empty() {
        bail!("{what} is missing, and there is nothing to choose from");
    }
    let mut picker = Picker::new(format!("Choose {what}"));
    for (index, choice) in choices.iter().enumerate() {
        picker.row(index, [choice]);
    }
    picker.one()
}

/// Asks for a line of text, starting from `initial`, until `parse` accepts it. `hint` is shown under it.
pub fn text<T>(
    question: &str,
    hint: &str,
    initial: &str,
    parse: impl Fn(&str) -> Result<T, String>,
) -> Result<Option<T>> {
    let mut line = Line::new(&printable(initial));
    let mut complaint: Option<String> = None;
    let screen = Screen::open()?;
    loop {
        let below = match &complaint {
            Some(complaint) => screen.paragraph(complaint, 4, &console::Style::new().red()),
            None => screen.paragraph(hint, 4, &console::Style::new().dim()),
        };
        screen.draw(question, &line, &below)?;
        match screen.key()? {
            Key::Escape => return Ok(None),
            Key::Enter => match parse(line.text().trim()) {
                Ok(value) => return Ok(Some(value)),
                Err(why) => complaint = Some(why),
            },
            key => {
                line.edit(&key);
                complaint = None;
            }
        }
    }
}

/// Only `y` or `yes`, and then Enter, is a yes.
pub fn confirm(question: &str) -> Result<bool> {
    announce(question);
    let parse = |answer: &str| match answer.to_lowercase().as_str() {
        "y" | "yes" => Ok(true),
        "" | "n" | "no" => Ok(false),
        _ => Err("Type y or n, and press Enter.".to_owned()),
    };
    let is_yes = text("y/N", "y and Enter goes ahead; Enter alone or Esc does not.", "", parse)? == Some(true);
    record("y/N", if is_yes { "yes" } else { "no" });
    Ok(is_yes)
}

/// Only `name`, and then Enter, is a yes.
pub fn confirm_by_name(question: &str, name: &str) -> Result<bool> {
    announce(&format!("{question} To go ahead, type {name}"));
    let typed = text("Name", "Anything else, or Esc, does not go ahead.", "", |answer| Ok(answer.to_owned()))?;
    record("Name", typed.as_deref().unwrap_or_default());
    Ok(typed.as_deref() == Some(name))
}

/// Puts a question before a write on lines of its own, so that no part of a long context's name is cut off. Keys that
/// were typed before it was shown do not answer it.
fn announce(question: &str) {
    screen::discard_typed_keys();
    terminal::show(&format!("{}\n", style(printable(question)).for_stderr().bold()));
}

/// Leaves a question and its answer on the screen, since the prompt itself is erased.
pub fn record(question: &str, answer: &str) {
    let mut line = String::new();
    // Writing to memory cannot fail.
    let _ = ColorfulTheme::default().format_input_prompt_selection(&mut line, &printable(question), &printable(answer));
    terminal::show(&format!("{}\n", line.trim_end()));
}
