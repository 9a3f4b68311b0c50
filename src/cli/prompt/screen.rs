//! The part of the terminal that a prompt has: one line that is typed on, and some lines under it.

use anyhow::{Result, bail};
use console::{Key, Style, Term, measure_text_width};
use dialoguer::theme::{ColorfulTheme, Theme};

use super::layout::cut_end;
use super::line::Line;
use crate::cli::{signals, terminal};
use crate::render::printable;
use keyboard::Keyboard;
pub use keyboard::discard_typed_keys;

/// The cursor rests on the prompt's first line, so this erases all of it, even after the window was resized.
const ERASE: &str = "\r\x1b[J";
const CTRL_D: char = '\x04';

/// Erases itself when it is dropped.
pub struct Screen {
    term: Term,
    keyboard: Keyboard,
}

impl Screen {
    pub fn open() -> Result<Screen> {
        if !terminal::is_interactive() {
            bail!("there is no terminal to ask on");
        }
        Ok(Screen { term: Term::buffered_stderr(), keyboard: Keyboard::take()? })
    }

    /// One less than the terminal's, since some terminals start a new line when the last column is written.
    pub fn width(&self) -> usize {
        usize::from(self.term.size().1).saturating_sub(1)
    }

    pub fn height(&self) -> usize {
        self.term.size().0.into()
    }

    /// Text as at most `most` indented lines.
    pub fn paragraph(&self, text: &str, most: usize, style: &Style) -> Vec<String> {
        let wrapped = terminal::wrap(&printable(text), self.width().saturating_sub(2));
        let mut lines: Vec<String> = wrapped.lines().map(|line| format!("  {}", line.trim_start())).collect();
        if lines.len() > most {
            let rest: Vec<String> = lines.split_off(most.saturating_sub(1));
            lines.push(format!("  {}", rest.iter().map(|line| line.trim()).collect::<Vec<&str>>().join(" ")));
        }
        let style = style.clone().for_stderr();
        lines.iter().map(|line| style.apply_to(cut_end(line, self.width())).to_string()).collect()
    }

    /// What does not fit is cut off.
    pub fn draw(&self, question: &str, line: &Line, below: &[String]) -> Result<()> {
        let width = self.width();
        let mut prompt = String::new();
        let question = cut_end(&printable(question), width * 2 / 3);
        ColorfulTheme::default().format_input_prompt(&mut prompt, &question, None)?;
        let prompt_width = measure_text_width(&prompt);
        let (typed, cursor) = line.window(width.saturating_sub(prompt_width));
        self.term.write_str(&format!("{ERASE}{}", cut_end(&(prompt + &typed), width)))?;
        let shown = below.len().min(self.height().saturating_sub(1));
        for line in below.iter().take(shown) {
            self.term.write_str(&format!("\n{}", cut_end(line, width)))?;
        }
        self.term.write_str("\r")?;
        self.term.move_cursor_up(shown)?;
        self.term.move_cursor_right(prompt_width + cursor)?;
        Ok(self.term.flush()?)
    }

    /// Ctrl-C ends the process, as it does anywhere else.
    pub fn key(&self) -> Result<Key> {
        match self.term.read_key_raw()? {
            Key::CtrlC => {
                self.close();
                signals::exit_as_interrupted()
            }
            Key::Char(CTRL_D) => Ok(Key::Escape),
            // Two presses in quick succession arrive as one sequence.
            Key::UnknownEscSeq(rest) if rest == ['\x1b'] => Ok(Key::Escape),
            key => Ok(key),
        }
    }

    /// Whether the next key has been typed already, so that drawing now would only delay it.
    pub fn is_behind(&self) -> bool {
        self.keyboard.has_keys()
    }

    fn close(&self) {
        // There is nowhere left to report a failure to.
        let _ = self.term.write_str(ERASE).and_then(|()| self.term.flush());
        self.keyboard.give_back();
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.close();
    }
}

/// `console` turns the terminal's echo off only while it waits for a key. One that is typed in between would be
/// echoed into the drawing, and a Backspace would be swallowed.
#[cfg(unix)]
mod keyboard {
    use std::io::{self, stdin};

    use rustix::termios::{LocalModes, OptionalActions, QueueSelector, Termios, tcflush, tcgetattr, tcsetattr};

    pub struct Keyboard {
        original: Termios,
    }

    impl Keyboard {
        pub fn take() -> io::Result<Keyboard> {
            let original = tcgetattr(stdin())?;
            let mut quiet = original.clone();
            quiet.local_modes -= LocalModes::ECHO | LocalModes::ICANON | LocalModes::ISIG;
            tcsetattr(stdin(), OptionalActions::Now, &quiet)?;
            Ok(Keyboard { original })
        }

        pub fn give_back(&self) {
            // It fails only if the terminal is gone.
            let _ = tcsetattr(stdin(), OptionalActions::Now, &self.original);
        }

        pub fn has_keys(&self) -> bool {
            rustix::io::ioctl_fionread(stdin()).is_ok_and(|bytes| bytes > 0)
        }
    }

    pub fn discard_typed_keys() {
        // It fails only if the terminal is gone, which the next read reports.
        let _ = tcflush(stdin(), QueueSelector::IFlush);
    }
}

/// The Windows console echoes only what is read as a line.
#[cfg(not(unix))]
mod keyboard {
    pub struct Keyboard;

    impl Keyboard {
        pub fn take() -> std::io::Result<Keyboard> {
            Ok(Keyboard)
        }

        pub fn give_back(&self) {}

        pub fn has_keys(&self) -> bool {
            false
        }
    }

    pub fn discard_typed_keys() {}
}
