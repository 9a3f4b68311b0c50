//! Output for people.

use std::fmt::Display;
use std::io::Write;

use console::StyledObject;
use tabwriter::TabWriter;

/// Control characters, and the marks that reorder text.
pub(super) fn is_unsafe(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One line that a terminal shows and does not obey. All text from a cluster or a file goes through this.
pub fn printable(text: impl Display) -> String {
    let mut line = String::new();
    for character in text.to_string().chars() {
        match character {
            '\n' | '\t' => line.push(' '),
            _ if is_unsafe(character) => line.extend(character.escape_unicode()),
            _ => line.push(character),
        }
    }
    line
}

/// How much to show.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Brief,
    /// `-o wide`: more columns, and no list is cut short.
    Wide,
}

/// Where text is going.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Styling {
    /// To stdout, with colours if that is a terminal.
    Terminal,
    /// Into a document, never with colours.
    Plain,
}

impl Styling {
    pub fn style<T>(self, text: T) -> StyledObject<T> {
        match self {
            Styling::Terminal => console::style(text),
            Styling::Plain => console::style(text).force_styling(false),
        }
    }
}

/// A borderless table, as kubectl prints them.
pub struct Table {
    lines: Vec<String>,
}

impl Table {
    pub fn new(headers: &[&str]) -> Table {
        Table { lines: vec![headers.join("\t")] }
    }

    /// An empty cell shows as `<none>`.
    pub fn row<T: Display>(&mut self, cells: impl IntoIterator<Item = T>) {
        let cell = |cell: T| Some(printable(cell)).filter(|text| !text.is_empty()).unwrap_or_else(|| "<none>".into());
        self.lines.push(cells.into_iter().map(cell).collect::<Vec<String>>().join("\t"));
    }

    pub fn render(&self, headers: bool) -> String {
        let mut aligned = TabWriter::new(Vec::new()).padding(3);
        for line in self.lines.iter().skip(usize::from(!headers)) {
            // Writing to memory cannot fail.
            let _ = writeln!(aligned, "{line}");
        }
        String::from_utf8_lossy(&aligned.into_inner().unwrap_or_default()).into_owned()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn escape_sequences_stay_text() {
        assert_eq!(super::printable("a\u{1b}[2Jb\u{9b}c\nd"), "a\\u{1b}[2Jb\\u{9b}c d");
    }
}
