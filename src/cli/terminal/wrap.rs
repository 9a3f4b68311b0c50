//! Breaks long lines between words, for a terminal of a known width. Pure.
//!
//! A continuation is always indented, so that text from the cluster cannot start a line that looks like ours.

use console::{measure_text_width, strip_ansi_codes};

use crate::render::NARROWEST_COLUMN;

/// What follows one of these words is a command, and is never broken: a copy of it must still run.
const PROGRAMS: [&str; 2] = ["kubectl", "helm"];

pub fn wrap(text: &str, width: usize) -> String {
    let lines: Vec<String> = text.split('\n').map(|line| wrap_line(line, width)).collect();
    lines.join("\n")
}

fn wrap_line(line: &str, width: usize) -> String {
    if measure_text_width(line) <= width {
        return line.to_owned();
    }
    let plain = strip_ansi_codes(line);
    let indent = continuation(&plain, width);
    let indent_width = measure_text_width(&indent);
    let mut wrapped = String::new();
    let mut column = 0;
    for piece in pieces(line) {
        let piece_width = measure_text_width(&piece);
        if column > indent_width && column + piece_width > width {
            let word = piece.trim_start_matches(' ');
            wrapped += &format!("\n{indent}{word}");
            column = indent_width + measure_text_width(word);
        } else {
            wrapped += &piece;
            column += piece_width;
        }
    }
    wrapped
}

/// What a line's continuations begin with: the lines of its tree, then spaces up to where its text begins.
fn continuation(line: &str, width: usize) -> String {
    let text = line.trim_start_matches([' ', '│', '├', '└', '─', '#']);
    let lead = line.strip_suffix(text).unwrap_or_default();
    let indent = lead.replace('├', "│").replace(['└', '─'], " ");
    if lead.contains('─') {
        return indent;
    }
    let hang = match last_column(text) {
        Some(column) if measure_text_width(lead) + column + NARROWEST_COLUMN <= width => column,
        // Deeper than the key of a list's entry, so that YAML which is folded here keeps its meaning.
        _ if text.starts_with("- ") => 4,
        _ => 2,
    };
    indent + &" ".repeat(hang)
}

/// Where the last cell begins, in a row whose cells are set apart by several spaces.
fn last_column(text: &str) -> Option<usize> {
    let (before, cell) = text.rsplit_once("  ")?;
    if starts_command(cell.split(' ').next()?) {
        return None;
    }
    Some(measure_text_width(before) + 2)
}

/// The parts that stay whole, each with the spaces before it.
fn pieces(line: &str) -> Vec<String> {
    let mut pieces: Vec<String> = Vec::new();
    let mut piece = String::new();
    let mut command: Option<Command> = None;
    for (index, word) in line.split(' ').enumerate() {
        let plain = strip_ansi_codes(word);
        if command.as_ref().is_some_and(|command| command.ends_before(&plain)) {
            command = None;
        }
        if command.is_none() && !piece.trim().is_empty() {
            pieces.push(std::mem::take(&mut piece));
        }
        if command.is_none() && starts_command(&plain) {
            command = Some(Command::default());
        }
        if let Some(command) = &mut command {
            command.read(&plain);
        }
        if index > 0 {
            piece.push(' ');
        }
        piece += word;
    }
    pieces.push(piece);
    pieces
}

fn starts_command(word: &str) -> bool {
    PROGRAMS.contains(&word.trim_start_matches(['`', '(']))
}

/// Follows a command word by word, to tell where the sentence around it goes on.
#[derive(Default)]
struct Command {
    open_quote: Option<char>,
    has_ended: bool,
}

impl Command {
    fn read(&mut self, word: &str) {
        let mut characters = word.chars();
        while let Some(character) = characters.next() {
            match (self.open_quote, character) {
                (None | Some('"'), '\\') => drop(characters.next()),
                (None, '\'' | '"') => self.open_quote = Some(character),
                (Some(quote), _) if quote == character => self.open_quote = None,
                _ => {}
            }
        }
        let ends_clause = word.len() > 1 && word.ends_with(['.', ',']);
        self.has_ended = self.open_quote.is_none() && (ends_clause || word.trim_end_matches([';', ':']).ends_with('`'));
    }

    fn ends_before(&self, word: &str) -> bool {
        self.has_ended || (self.open_quote.is_none() && word.starts_with('('))
    }
}

#[cfg(test)]
mod tests {
    use super::wrap;

    #[test]
    fn a_tree_keeps_its_lines() {
        let tree = "  ├─ one two three four five\n  │  └─ six seven eight nine\n";
        assert_eq!(wrap(tree, 20), "  ├─ one two three\n  │  four five\n  │  └─ six seven\n  │     eight nine\n");
    }

    #[test]
    fn a_command_stays_on_one_line_and_the_sentence_around_it_does_not() {
        let command = r#"kubectl patch cm/a -p '{"a": "b, (c). it'\''s"}' --dry-run"#;
        let wrapped = wrap(&format!("To try it out: {command} (without the flag, it is written)"), 24);
        assert_eq!(wrapped, format!("To try it out:\n  {command}\n  (without the flag, it\n  is written)"));
        assert_eq!(wrap("See `kubectl get pods` for all of them", 24), "See `kubectl get pods`\n  for all of them");
    }

    #[test]
    fn the_last_cell_of_a_row_hangs_under_itself() {
        let row = "Problem:   its Service has no ready endpoints at all";
        assert_eq!(wrap(row, 44), "Problem:   its Service has no ready\n           endpoints at all");
    }

    #[test]
    fn colours_take_no_room_and_wide_characters_take_two() {
        assert_eq!(wrap("\x1b[31mone two\x1b[0m three", 13), "\x1b[31mone two\x1b[0m three");
        assert_eq!(wrap("界界界 界界界", 12), "界界界\n  界界界");
    }

    #[test]
    fn a_folded_patch_means_the_same() {
        let patch = "# goes into the chart of the webhook\n- expression: \"a == 'b' && c == 'd' && e == 'f'\"\n";
        let parsed = |text: &str| serde_saphyr::from_str::<serde_json::Value>(text).unwrap();
        assert_ne!(wrap(patch, 24), patch);
        assert_eq!(parsed(&wrap(patch, 24)), parsed(patch));
    }

    proptest::proptest! {
        #[test]
        fn no_word_is_lost_at_any_width(line in "[a-c '`(.界]{0,60}( kubectl )?[a-c '`(.]{0,30}", width in 0..40_usize) {
            let wrapped = wrap(&line, width);
            assert!(wrapped.split_whitespace().eq(line.split_whitespace()), "{wrapped}");
        }
    }
}
