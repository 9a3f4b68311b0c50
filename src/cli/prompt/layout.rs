//! Fits a picker's columns into the terminal's width. Pure.

use console::{Alignment, measure_text_width, pad_str, truncate_str};

const GAP: &str = "  ";
/// The last column describes, and the others identify. So it gives way first, down to this width.
const NARROWEST_LAST: usize = 20;

pub struct Columns {
    widths: Vec<usize>,
}

impl Columns {
    /// As wide as their widest cells.
    pub fn of<'a>(rows: impl IntoIterator<Item = &'a Vec<String>>) -> Columns {
        let mut widths: Vec<usize> = Vec::new();
        for row in rows {
            widths.resize(widths.len().max(row.len()), 0);
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = measure_text_width(cell).max(*width);
            }
        }
        Columns { widths }
    }

    pub fn within(&self, width: usize) -> Columns {
        let mut widths: Vec<usize> = self.widths.iter().map(|each| width.min(*each)).collect();
        let total = widths.iter().sum::<usize>() + GAP.len() * widths.len().saturating_sub(1);
        for _ in width..total {
            let giving_way = match widths.as_mut_slice() {
                [.., last] if *last > NARROWEST_LAST => Some(last),
                all => all.iter_mut().max(),
            };
            if let Some(column) = giving_way {
                *column = column.saturating_sub(1);
            }
        }
        Columns { widths }
    }

    pub fn line(&self, row: &[String]) -> String {
        let mut cells = Vec::new();
        for (index, (cell, width)) in row.iter().zip(&self.widths).enumerate() {
            let is_description = index > 0 && index + 1 == self.widths.len();
            let cut = if is_description { cut_end(cell, *width) } else { cut_middle(cell, *width) };
            cells.push(pad_str(&cut, *width, Alignment::Left, None).into_owned());
        }
        cells.join(GAP).trim_end().to_owned()
    }

    /// The cells that [`Columns::line`] does not show in full.
    pub fn cut_cells<'a>(&self, row: &'a [String]) -> Vec<&'a str> {
        let cut = row.iter().zip(&self.widths).filter(|(cell, width)| measure_text_width(cell) > **width);
        cut.map(|(cell, _)| cell.as_str()).collect()
    }
}

pub fn cut_end(text: &str, width: usize) -> String {
    if measure_text_width(text) <= width {
        return text.to_owned();
    }
    truncate_str(text, width, if width == 0 { "" } else { "…" }).into_owned()
}

/// Names often differ only at their ends.
fn cut_middle(text: &str, width: usize) -> String {
    if measure_text_width(text) <= width {
        return text.to_owned();
    }
    let end = end_of(text, width / 2);
    cut_end(text, width - measure_text_width(end)) + end
}

/// As much of the end of plain text as fits in `width`.
pub fn end_of(text: &str, width: usize) -> &str {
    let ends = text.char_indices().rev().filter_map(|(index, _)| text.get(index..));
    ends.take_while(|end| measure_text_width(end) <= width).last().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_keeps_both_ends_and_a_description_its_beginning() {
        let row = vec!["configmap/application-settings-17".to_owned(), "helm/a-namespace-with-a-long-name/x".into()];
        let columns = Columns::of([&row]);
        assert_eq!(columns.within(80).line(&row), row.join("  "));
        assert_eq!(columns.within(44).line(&row), "configmap/…settings-17  helm/a-namespace-wi…");
        for width in 2..80 {
            assert!(measure_text_width(&columns.within(width).line(&row)) <= width, "{width}");
        }
    }
}
