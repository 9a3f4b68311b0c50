//! Reports as GitHub's Markdown, for a pull request or a post-mortem.
//!
//! Backslashes do not stop GitHub from turning `@name`, `#12` or an address into a mention or a link. So every word
//! that is more than letters and digits goes into a code span, where nothing has any meaning.

use super::{Detail, Styling, clusters, drawing, printable, tree};
use crate::model::prose::{self, count, listing};
use crate::report::check::Check;
use crate::report::clusters::CheckList;
use crate::report::coldstart::Arrow;
use crate::rules::Finding;

/// GitHub refuses a comment of more than 65,536 characters.
const LONGEST_REPORT: usize = 60_000;
/// A larger drawing cannot be read, and Mermaid soon refuses to lay it out.
const MOST_ARROWS: usize = 60;
const MOST_BULLETS: usize = 20;
const MOST_AFFECTED: usize = 10;

/// `input_notes` are about the files that were read. `fix_command` is the command line that takes a finding's id.
pub fn check(check: &Check, input_notes: &[String], fix_command: &str) -> String {
    let summary = super::check::summary(check);
    let mut page = format!("## extguard check\n\n{}\n", text(summary.trim_end_matches(':')));
    if let Some(cluster) = &check.cluster {
        page += &format!("\nCluster: {}\n", code(&cluster.to_string()));
    }
    // These come first, so that they are never what is cut off.
    page += &bullets("Gaps", &prose::gaps(&check.gaps));
    page += &bullets("Notes", &[input_notes, &super::check::notes(check)].concat());
    let sections = check.findings.iter().map(|each| {
        let location = each.involved().find_map(|id| check.locations.get(id));
        let place = location.map(|at| code(&format!("{}:{}", at.file, at.line)));
        finding(each, place, &format!("{fix_command} {}", each.id))
    });
    with_sections(page, sections)
}

/// A row for each cluster, then each distinct finding. `fix_command` gives the command line for a context.
pub fn check_list(list: &CheckList, input_notes: &[String], fix_command: impl Fn(&str) -> String) -> String {
    let mut page = format!("## extguard check\n\n{}\n\n", text(&clusters::summary(list)));
    page += &row(clusters::COLUMNS);
    page += &format!("|{}\n", " --- |".repeat(clusters::COLUMNS.len()));
    for cluster in &list.clusters {
        page += &row(clusters::row(cluster));
    }
    page += &bullets("Gaps and notes", &[input_notes, &clusters::notes(list, Detail::Brief)].concat());
    let distinct = list.distinct_findings();
    let sections = distinct.iter().map(|shared| {
        let (context, gravest) = shared.gravest();
        let place = text(&clusters::places(shared, Detail::Brief));
        finding(gravest, Some(place), &format!("{} {}", fix_command(context), gravest.id))
    });
    with_sections(page, sections)
}

fn row<T: AsRef<str>>(cells: impl IntoIterator<Item = T>) -> String {
    // A table is cut into cells before its code spans are looked at.
    let cells: Vec<String> = cells.into_iter().map(|cell| text(cell.as_ref()).replace('|', r"\|")).collect();
    format!("| {} |\n", cells.join(" | "))
}

/// Adds as many sections as fit, each of which is a finding.
fn with_sections(mut page: String, sections: impl Iterator<Item = String>) -> String {
    let mut left_out = 0;
    for section in sections {
        if left_out == 0 && page.len() + section.len() <= LONGEST_REPORT {
            page += &section;
        } else {
            left_out += 1;
        }
    }
    if left_out > 0 {
        page += &format!("\n**{} did not fit;** `-o json` has all.\n", count(left_out, "more finding"));
    }
    page
}

/// `place` is Markdown already.
fn finding(finding: &Finding, place: Option<String>, fix_command: &str) -> String {
    let mut section = format!("\n### {}: {} {}\n\n", finding.severity.name(), finding.rule, code(&finding.id));
    section += &format!("{}\n", text(&finding.message));
    if let Some(place) = place {
        section += &format!("\nIn {place}\n");
    }
    if finding.is_cycle() && finding.chain.len() <= MOST_ARROWS {
        let arrows: Vec<Arrow> =
            finding.chain.iter().map(|link| Arrow { link: link.clone(), on_cycle: true }).collect();
        section += &block("mermaid", &drawing::mermaid(&arrows));
    }
    if !finding.chain.is_empty() {
        section += &block("text", &tree::draw_with(&finding.chain, Styling::Plain).join("\n"));
    }

    let mut lines = finding.details.clone();
    for symptom in &finding.symptoms {
        lines.push(format!("Same cause, {} {}: {}", symptom.rule, symptom.id, symptom.message));
    }
    if !finding.affected.is_empty() {
        lines.push(format!("Affected: {}", listing(&finding.affected, MOST_AFFECTED)));
    }
    lines.extend_from_slice(&finding.advice);
    section += &list(&lines);

    if !finding.fixes.is_empty() {
        section += "\nFixes, the best first:\n\n";
        for (index, fix) in finding.fixes.iter().enumerate() {
            section += &format!("{}. {}\n", index + 1, text(&super::findings::option(fix)));
        }
    }
    if !finding.fixes.is_empty() || finding.fixes_untried {
        section += &block("sh", &printable(fix_command));
    }
    section
}

fn bullets(title: &str, lines: &[String]) -> String {
    if lines.is_empty() { String::new() } else { format!("\n**{title}**\n{}", list(lines)) }
}

fn list(lines: &[String]) -> String {
    let mut list = String::from(if lines.is_empty() { "" } else { "\n" });
    for line in lines.iter().take(MOST_BULLETS) {
        list += &format!("- {}\n", text(line));
    }
    if lines.len() > MOST_BULLETS {
        list += &format!("- and {} more\n", lines.len() - MOST_BULLETS);
    }
    list
}

/// One line of prose that is shown as it is.
fn text(line: &str) -> String {
    let line = printable(line);
    let mut shown = String::new();
    let mut rest = line.as_str();
    while !rest.is_empty() {
        // Our own sentences put commands in backticks, and those stay in one piece.
        let quoted = rest.strip_prefix('`').and_then(|inner| inner.split_once('`'));
        if let Some((command, after)) =
            quoted.filter(|(command, after)| !command.trim().is_empty() && ends_a_word(after))
        {
            shown += &code(command);
            rest = after;
            continue;
        }
        let (first, after) = rest.split_once(' ').unwrap_or((rest, ""));
        shown += &word(first);
        shown.push(' ');
        rest = after;
    }
    shown.trim().to_owned()
}

fn ends_a_word(after: &str) -> bool {
    after.split(' ').next().unwrap_or_default().chars().all(|each| CLOSING.contains(&each))
}

/// Punctuation that means nothing to Markdown at the end of a word.
const CLOSING: [char; 5] = ['.', ',', ':', ';', ')'];

fn word(word: &str) -> String {
    let opened = word.trim_start_matches('(');
    let core = opened.trim_end_matches(CLOSING);
    let is_plain = core.starts_with(char::is_alphanumeric)
        && core.chars().all(|each| each.is_alphanumeric() || each == '-' || each == '\'');
    if is_plain || core.is_empty() {
        return word.to_owned();
    }
    let before = word.strip_suffix(opened).unwrap_or_default();
    let after = opened.strip_prefix(core).unwrap_or_default();
    format!("{before}{}{after}", code(core))
}

fn code(content: &str) -> String {
    let content = printable(content);
    let fence = fence_for(&content, 1);
    let padding = if content.contains('`') { " " } else { "" };
    format!("{fence}{padding}{content}{padding}{fence}")
}

fn block(language: &str, content: &str) -> String {
    let fence = fence_for(content, 3);
    format!("\n{fence}{language}\n{}\n{fence}\n", content.trim_end())
}

/// More backticks than the content has in a row, so that it cannot close its own fence.
fn fence_for(content: &str, least: usize) -> String {
    let longest = content.split(|each| each != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}
