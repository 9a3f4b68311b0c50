//! The text that is being typed, and the cursor in it. Pure.

use console::{Key, measure_text_width};

const CTRL_U: char = '\x15';
const CTRL_W: char = '\x17';

#[derive(Default)]
pub struct Line {
    before_cursor: String,
    after_cursor: String,
}

impl Line {
    pub fn new(text: &str) -> Line {
        Line { before_cursor: text.to_owned(), after_cursor: String::new() }
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.before_cursor, self.after_cursor)
    }

    /// A key that does not edit is ignored.
    pub fn edit(&mut self, key: &Key) {
        match *key {
            Key::Char(CTRL_U) => self.before_cursor.clear(),
            Key::Char(CTRL_W) => {
                let kept = self.before_cursor.trim_end().trim_end_matches(|each| each != ' ').len();
                self.before_cursor.truncate(kept);
            }
            Key::Char(character) if !character.is_control() => self.before_cursor.push(character),
            Key::Backspace => drop(self.before_cursor.pop()),
            Key::Del if !self.after_cursor.is_empty() => drop(self.after_cursor.remove(0)),
            Key::ArrowLeft => {
                if let Some(character) = self.before_cursor.pop() {
                    self.after_cursor.insert(0, character);
                }
            }
            Key::ArrowRight if !self.after_cursor.is_empty() => self.before_cursor.push(self.after_cursor.remove(0)),
            Key::Home => *self = Line { before_cursor: String::new(), after_cursor: self.text() },
            Key::End => *self = Line::new(&self.text()),
            _ => {}
        }
    }

    /// The part around the cursor that fits in `width`, and the cursor's column in that.
    pub fn window(&self, width: usize) -> (String, usize) {
        let before = super::layout::end_of(&self.before_cursor, width);
        let column = measure_text_width(before);
        let after = console::truncate_str(&self.after_cursor, width.saturating_sub(column), "");
        (format!("{before}{after}"), column)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_edit_at_the_cursor_and_the_window_follows_it() {
        let mut line = Line::new("tier=göld");
        for key in [Key::ArrowLeft, Key::ArrowLeft, Key::Backspace, Key::Char('o'), Key::Home, Key::Del, Key::End] {
            line.edit(&key);
        }
        assert_eq!(line.text(), "ier=gold");
        assert_eq!(line.window(4), ("gold".to_owned(), 4));
        line.edit(&Key::Home);
        assert_eq!(line.window(4), ("ier=".to_owned(), 0));
    }
}
