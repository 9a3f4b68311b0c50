//! A list that filters as you type, and never outgrows the terminal.

use std::collections::BTreeSet;
use std::fmt::Display;

use anyhow::Result;
use console::{Key, Style};
use dialoguer::theme::{ColorfulTheme, Theme};

use super::filter::Filter;
use super::layout::Columns;
use super::line::Line;
use super::screen::Screen;
use crate::model::prose::listing;
use crate::render::printable;

/// How many lines may spell out what the row under the cursor has no room for.
const DETAIL_LINES: usize = 3;

/// Each row stands for a value. Its first cell is its name, and its last describes it.
pub struct Picker<T> {
    question: String,
    headers: Vec<String>,
    rows: Vec<Vec<String>>,
    values: Vec<T>,
    start: usize,
    escape: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Choosing {
    One,
    Several,
}

impl<T> Picker<T> {
    pub fn new(question: impl Into<String>) -> Picker<T> {
        let (headers, rows, values) = Default::default();
        Picker { question: question.into(), headers, rows, values, start: 0, escape: "back" }
    }

    pub fn with_headers(self, headers: &[&str]) -> Picker<T> {
        Picker { headers: headers.iter().map(ToString::to_string).collect(), ..self }
    }

    /// For the outermost list, where Esc ends the program.
    pub fn outermost(self) -> Picker<T> {
        Picker { escape: "quit", ..self }
    }

    pub fn row<C: Display>(&mut self, value: T, cells: impl IntoIterator<Item = C>) {
        self.values.push(value);
        self.rows.push(cells.into_iter().map(printable).collect());
    }

    /// Puts the cursor on the first such value, if there is one.
    pub fn start_at(&mut self, is_wanted: impl Fn(&T) -> bool) {
        self.start = self.values.iter().position(is_wanted).unwrap_or(0);
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// `None` if the user leaves.
    pub fn one(self) -> Result<Option<T>> {
        Ok(self.ask(Choosing::One)?.pop())
    }

    /// The rows that were marked, or else the one under the cursor. Empty if the user leaves.
    pub fn several(self) -> Result<Vec<T>> {
        self.ask(Choosing::Several)
    }

    fn ask(self, choosing: Choosing) -> Result<Vec<T>> {
        let chosen = self.interact(choosing)?;
        if !chosen.is_empty() {
            let names = chosen.iter().filter_map(|index| self.rows.get(*index)?.first());
            super::record(&self.question, &listing(names, 3));
        }
        let values = self.values.into_iter().enumerate();
        Ok(values.filter(|(index, _)| chosen.contains(index)).map(|(_, value)| value).collect())
    }

    fn interact(&self, choosing: Choosing) -> Result<BTreeSet<usize>> {
        let screen = Screen::open()?;
        let columns = Columns::of(self.rows.iter().chain([&self.headers]));
        let mut list = List::new(&self.rows, self.start);
        loop {
            // What was printed before, such as the object's description, keeps about half of the screen.
            let page = (screen.height() / 2).saturating_sub(3).max(1);
            if !screen.is_behind() {
                list.scroll(page);
                screen.draw(&self.question, &list.typed, &self.lines(&screen, &columns, &list, choosing, page)?)?;
            }
            match (screen.key()?, choosing) {
                (Key::Escape, _) => return Ok(BTreeSet::new()),
                (Key::Enter, _) if !list.marked.is_empty() => return Ok(list.marked),
                (Key::Enter, _) => {
                    if let Some(index) = list.current() {
                        return Ok([index].into());
                    }
                }
                (Key::Char(' ') | Key::Tab, Choosing::Several) => list.toggle_current(),
                // `console` reports Ctrl-A as Home.
                (Key::Home, Choosing::Several) => list.toggle_all(),
                (Key::ArrowDown | Key::Tab, _) => list.move_around(1),
                (Key::ArrowUp | Key::BackTab, _) => list.move_around(-1),
                (Key::PageDown, _) => list.move_to(|cursor| cursor + page),
                (Key::PageUp, _) => list.move_to(|cursor| cursor.saturating_sub(page)),
                (key, _) => list.edit(&key),
            }
        }
    }

    fn lines(
        &self,
        screen: &Screen,
        columns: &Columns,
        list: &List,
        choosing: Choosing,
        page: usize,
    ) -> Result<Vec<String>> {
        let (theme, dim) = (ColorfulTheme::default(), Style::new().for_stderr().dim());
        let margin = if choosing == Choosing::Several { "    " } else { "  " };
        let columns = columns.within(screen.width().saturating_sub(margin.len()));
        let mut lines = Vec::new();
        if !self.headers.is_empty() {
            lines.push(dim.apply_to(format!("{margin}{}", columns.line(&self.headers))).to_string());
        }
        let mut cut_cells = Vec::new();
        for (position, index) in list.matching.iter().enumerate().skip(list.top).take(page) {
            let Some(row) = self.rows.get(*index) else { continue };
            let mark = match choosing {
                Choosing::One => "",
                Choosing::Several if list.marked.contains(index) => "◉ ",
                Choosing::Several => "○ ",
            };
            let mut line = String::new();
            theme.format_select_prompt_item(
                &mut line,
                &format!("{mark}{}", columns.line(row)),
                position == list.cursor,
            )?;
            lines.push(line);
            if position == list.cursor {
                cut_cells = columns.cut_cells(row);
            }
        }
        if list.matching.is_empty() {
            lines.push("  Nothing matches.".to_owned());
        }
        lines.push(dim.apply_to(format!("  {}", self.footer(list, choosing, page))).to_string());
        lines.extend(screen.paragraph(&cut_cells.join(" · "), DETAIL_LINES, &Style::new()));
        Ok(lines)
    }

    fn footer(&self, list: &List, choosing: Choosing, page: usize) -> String {
        let mut parts = Vec::new();
        if list.matching.len() < self.rows.len() {
            parts.push(format!("{} of {}", list.matching.len(), self.rows.len()));
        } else if self.rows.len() > page {
            parts.push(format!("{} in all, type to filter", self.rows.len()));
        } else {
            parts.push("type to filter".to_owned());
        }
        if !list.marked.is_empty() {
            parts.push(format!("{} marked", list.marked.len()));
        }
        parts.push(if choosing == Choosing::Several { "Space mark · ^A all · Enter" } else { "↑↓ Enter" }.to_owned());
        parts.push(format!("Esc {}", self.escape));
        parts.join(" · ")
    }
}

/// What the keys have made of the list so far.
struct List {
    filter: Filter,
    typed: Line,
    /// The indices of the rows that match, in the order in which they are shown.
    matching: Vec<usize>,
    /// Filtering waits until its result is needed, so that keys which come in a burst cost one pass.
    is_outdated: bool,
    /// Positions in `matching`.
    cursor: usize,
    top: usize,
    marked: BTreeSet<usize>,
}

impl List {
    fn new(rows: &[Vec<String>], cursor: usize) -> List {
        List {
            filter: Filter::new(rows),
            typed: Line::default(),
            matching: (0..rows.len()).collect(),
            is_outdated: false,
            cursor,
            top: 0,
            marked: BTreeSet::new(),
        }
    }

    fn edit(&mut self, key: &Key) {
        let before = self.typed.text();
        self.typed.edit(key);
        self.is_outdated |= self.typed.text() != before;
    }

    fn update(&mut self) {
        if std::mem::take(&mut self.is_outdated) {
            self.matching = self.filter.matches(&self.typed.text());
            self.cursor = 0;
        }
    }

    fn current(&mut self) -> Option<usize> {
        self.update();
        self.matching.get(self.cursor).copied()
    }

    fn move_to(&mut self, position: impl Fn(usize) -> usize) {
        self.update();
        self.cursor = position(self.cursor).min(self.matching.len().saturating_sub(1));
    }

    /// Past either end, the cursor comes back at the other.
    fn move_around(&mut self, step: isize) {
        self.update();
        let length = self.matching.len().max(1);
        self.cursor = (self.cursor + length).saturating_add_signed(step) % length;
    }

    fn toggle_current(&mut self) {
        if let Some(index) = self.current()
            && !self.marked.remove(&index)
        {
            self.marked.insert(index);
        }
    }

    fn toggle_all(&mut self) {
        self.update();
        let matching: BTreeSet<usize> = self.matching.iter().copied().collect();
        self.marked =
            if matching.is_subset(&self.marked) { &self.marked - &matching } else { &self.marked | &matching };
    }

    /// Keeps the cursor on the page.
    fn scroll(&mut self, page: usize) {
        self.update();
        self.top = self.top.clamp((self.cursor + 1).saturating_sub(page), self.cursor);
    }
}
