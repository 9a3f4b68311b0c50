//! Output for people.

use std::fmt::Display;
use std::io::Write;

use console::{StyledObject, measure_text_width};
use tabwriter::TabWriter;

/// Text hangs under a column only if that leaves it this much room.
pub const NARROWEST_COLUMN: usize = 30;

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

/// A line of a description, as kubectl's `describe` prints it.
pub fn field(name: &str, value: &str) -> String {
    format!("{:<17}{}\n", format!("{name}:"), printable(if value.is_empty() { "<none>" } else { value }))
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
    /// The headers, then the rows.
    lines: Vec<Vec<String>>,
}

impl Table {
    pub fn new(headers: &[&str]) -> Table {
        Table { lines: vec![headers.iter().map(ToString::to_string).collect()] }
    }

    /// An empty cell shows as `<none>`.
    pub fn row<T: Display>(&mut self, cells: impl IntoIterator<Item = T>) {
        let texts = cells.into_iter().map(printable);
        self.lines.push(texts.map(|text| if text.is_empty() { "<none>".into() } else { text }).collect());
    }

    /// Takes the columns under these headers out of the rows that the table has so far.
    pub fn hide(&mut self, headers: &[&str]) {
        let shown: Vec<bool> =
            self.lines.iter().take(1).flatten().map(|each| !headers.contains(&each.as_str())).collect();
        for line in &mut self.lines {
            let mut shown = shown.iter();
            line.retain(|_| shown.next() != Some(&false));
        }
    }

    pub fn render(&self, headers: bool) -> String {
        let mut aligned = TabWriter::new(Vec::new()).padding(3);
        for line in self.lines.iter().skip(usize::from(!headers)) {
            // Writing to memory cannot fail.
            let _ = writeln!(aligned, "{}", line.join("\t"));
        }
        String::from_utf8_lossy(&aligned.into_inner().unwrap_or_default()).into_owned()
    }

    /// With its headers, for a terminal. Rows that are too long are folded, all alike, so that columns stay columns.
    pub fn render_within(&self, width: usize) -> String {
        let Some((headers, rows)) = self.lines.split_first() else { return String::new() };
        if self.fits(width) {
            return self.render(true);
        }
        // Each name gets a line of its own, above the other cells.
        let others = Table { lines: self.lines.iter().map(|line| line.iter().skip(1).cloned().collect()).collect() };
        let mut text = String::new();
        if others.fits(width.saturating_sub(2)) {
            for (name, rest) in self.lines.iter().filter_map(|line| line.first()).zip(others.render(true).lines()) {
                text += &format!("{name}\n  {rest}\n");
            }
            return text;
        }
        for row in rows {
            let lines = headers.iter().zip(row).map(|(header, cell)| vec![format!("{header}:"), cell.clone()]);
            text += if text.is_empty() { "" } else { "\n" };
            text += &Table { lines: lines.collect() }.render(true);
        }
        text
    }

    /// The last cell may be a sentence, which can be wrapped under itself.
    fn fits(&self, width: usize) -> bool {
        let rendered = self.render(true);
        rendered.lines().zip(&self.lines).all(|(line, cells)| {
            let last = cells.last().map_or("", String::as_str);
            let length = measure_text_width(line);
            let start = length.saturating_sub(measure_text_width(last));
            length <= width || (last.contains(' ') && start + NARROWEST_COLUMN <= width)
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_table_that_is_too_wide_is_folded_alike_in_every_row() {
        let mut table = super::Table::new(&["NAME", "POLICY", "READY"]);
        table.row(["a.long.example.com", "Fail", "1"]);
        table.row(["b", "Ignore", "12"]);
        assert_eq!(table.render_within(40), table.render(true));
        let folded = "NAME\n  POLICY   READY\na.long.example.com\n  Fail     1\nb\n  Ignore   12\n";
        assert_eq!(table.render_within(20), folded);
        assert!(table.render_within(10).ends_with("\n\nNAME:     b\nPOLICY:   Ignore\nREADY:    12\n"));
    }

    #[test]
    fn escape_sequences_stay_text() {
        assert_eq!(super::printable("a\u{1b}[2Jb\u{9b}c\nd"), "a\\u{1b}[2Jb\\u{9b}c d");
    }
}
