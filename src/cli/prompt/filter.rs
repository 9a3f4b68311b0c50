//! Which rows match what was typed. Pure.

use std::cmp::Reverse;

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;

pub struct Filter {
    /// Each row's cells in full, in lower case, with tabs between them.
    rows: Vec<String>,
}

impl Filter {
    pub fn new(rows: &[Vec<String>]) -> Filter {
        Filter { rows: rows.iter().map(|cells| cells.join("\t").to_lowercase()).collect() }
    }

    /// The indices of the rows that match, the best first.
    ///
    /// Rows that hold each word as it was typed hide those that only have its letters in order. In long names nearly
    /// any letters can be found, and "mark all" would take rows that nobody meant.
    pub fn matches(&self, typed: &str) -> Vec<usize> {
        let typed = typed.trim().to_lowercase();
        let words: Vec<&str> = typed.split_whitespace().collect();
        let mut exact: Vec<(usize, &String)> = self.rows.iter().enumerate().collect();
        exact.retain(|(_, row)| words.iter().all(|word| row.contains(word)));
        if exact.is_empty() {
            return self.fuzzy_matches(&words);
        }
        if !typed.is_empty() {
            exact.sort_by_cached_key(|(_, row)| closeness(row, &typed));
        }
        exact.into_iter().map(|(index, _)| index).collect()
    }

    fn fuzzy_matches(&self, words: &[&str]) -> Vec<usize> {
        let matcher = SkimMatcherV2::default();
        let mut scored = Vec::new();
        for (index, row) in self.rows.iter().enumerate() {
            if let Some(score) = words.iter().map(|word| matcher.fuzzy_match(row, word)).sum::<Option<i64>>() {
                scored.push((Reverse(score), index));
            }
        }
        scored.sort();
        scored.into_iter().map(|(_, index)| index).collect()
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Closeness {
    IsTheName,
    BeginsTheName,
    EndsTheName,
    InTheName,
    Elsewhere,
}

/// A row's name is its first cell.
fn closeness(row: &str, typed: &str) -> Closeness {
    match row.split('\t').next().unwrap_or_default() {
        name if name == typed => Closeness::IsTheName,
        name if name.starts_with(typed) => Closeness::BeginsTheName,
        name if name.ends_with(typed) => Closeness::EndsTheName,
        name if name.contains(typed) => Closeness::InTheName,
        _ => Closeness::Elsewhere,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_words_win_and_letters_in_order_match_otherwise() {
        let rows = [["web-10", "shop"], ["cache", "web-1"], ["web-1", "Shop"], ["w-e-b-1", "other"]];
        let filter = Filter::new(&rows.map(|row| row.map(String::from).to_vec()));
        assert_eq!(filter.matches(""), [0, 1, 2, 3]);
        assert_eq!(filter.matches("web-1"), [2, 0, 1]);
        assert_eq!(filter.matches("SHOP web"), [0, 2]);
        assert_eq!(filter.matches("cch"), [1]);
        assert_eq!(filter.matches("zz"), [0; 0]);
    }
}
