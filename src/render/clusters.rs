//! The report of `check` on several clusters, for people.

use std::collections::{BTreeMap, HashMap};

use super::{Detail, Table, check, findings, printable};
use crate::model::prose::{count, listing};
use crate::report::check::Check;
use crate::report::clusters::{CheckList, ClusterCheck, Outcome, SharedFinding};
use crate::rules::{Finding, Severity};

/// How many contexts a line names, unless the output is wide.
const MOST_CONTEXTS: usize = 8;

pub const COLUMNS: [&str; 8] = ["CONTEXT", "STATUS", "ERRORS", "WARNINGS", "NOTES", "GAPS", "VERSION", "SERVER"];

/// A row for each cluster.
pub fn table(list: &CheckList, detail: Detail) -> Table {
    let mut table = Table::new(&COLUMNS);
    for cluster in &list.clusters {
        table.row(row(cluster));
    }
    if detail == Detail::Brief {
        table.hide(&["VERSION", "SERVER"]);
    }
    table
}

/// What follows the table: each distinct finding. `fix_command` gives the command line for a context.
pub fn text(list: &CheckList, detail: Detail, fix_command: impl Fn(&str) -> String) -> String {
    let distinct = list.distinct_findings();
    if distinct.is_empty() {
        return String::new();
    }
    let gravest: Vec<&Finding> = distinct.iter().map(|shared| shared.gravest().1).collect();
    let by_fingerprint: HashMap<&str, &SharedFinding> =
        distinct.iter().map(|shared| (shared.gravest().1.fingerprint.as_str(), shared)).collect();
    let in_full = |finding: &Finding| {
        let shared = by_fingerprint[finding.fingerprint.as_str()];
        let text = findings::finding(finding, detail, &fix_command(shared.gravest().0));
        let (headline, body) = text.split_once('\n').unwrap_or_default();
        format!("{headline}\n  In {}\n{body}", places(shared, detail))
    };
    let in_brief = |finding: &Finding| {
        let shared = by_fingerprint[finding.fingerprint.as_str()];
        format!("{}; in {}", printable(&finding.message), places(shared, detail))
    };
    format!("\n{}", check::grouped(&gravest, detail, in_full, in_brief))
}

/// The cells under [`COLUMNS`].
pub fn row(cluster: &ClusterCheck) -> Vec<String> {
    let mut cells = vec![cluster.context.clone(), status(&cluster.outcome).to_owned()];
    if let Outcome::Checked(check) = &cluster.outcome {
        for severity in [Severity::Error, Severity::Warning, Severity::Info] {
            cells.push(check.findings.iter().filter(|finding| finding.severity == severity).count().to_string());
        }
        cells.push(check.gaps.len().to_string());
        if let Some(identity) = &check.cluster {
            cells.extend([identity.version.clone().unwrap_or_default(), identity.server.clone()]);
        }
    }
    cells.resize(COLUMNS.len(), "-".to_owned());
    cells
}

fn status(outcome: &Outcome) -> &'static str {
    let Outcome::Checked(check) = outcome else { return "NotRead" };
    match check.severity() {
        Some(Severity::Error) => "Errors",
        Some(Severity::Warning) => "Warnings",
        Some(Severity::Info) | None if check.gaps.is_empty() => "OK",
        Some(Severity::Info) | None => "Incomplete",
    }
}

/// `3 clusters: eu, us and test (warning)`. The finding's text is that of the first.
pub fn places(shared: &SharedFinding, detail: Detail) -> String {
    let (_, gravest) = shared.gravest();
    let mut names = Vec::new();
    for (context, finding) in &shared.occurrences {
        if finding.severity != gravest.severity {
            names.push(format!("{context} ({})", finding.severity.name()));
        } else if finding.is_latent != gravest.is_latent {
            names.push(format!("{context} (latent)"));
        } else {
            names.push((*context).to_owned());
        }
    }
    printable(format!("{}: {}", count(names.len(), "cluster"), listing(&names, most_contexts(detail))))
}

fn most_contexts(detail: Detail) -> usize {
    if detail == Detail::Wide { usize::MAX } else { MOST_CONTEXTS }
}

/// What was hidden, not judged or not read. What several clusters have in common is said once.
pub fn notes(list: &CheckList, detail: Detail) -> Vec<String> {
    let mut contexts: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for cluster in &list.clusters {
        let lines = match &cluster.outcome {
            Outcome::Checked(check) => [check::notes(check), findings::gaps(&check.gaps)].concat(),
            Outcome::Failed { error } => vec![format!("Not read: {error}")],
        };
        for line in lines {
            contexts.entry(line).or_default().push(&cluster.context);
        }
    }
    let mut lines = Vec::new();
    for (line, contexts) in contexts {
        lines.push(format!("{}: {line}", listing(contexts, most_contexts(detail))));
    }
    lines.sort();
    lines
}

/// A few words on one cluster, for the moment that it is done.
pub fn progress(outcome: &Outcome) -> String {
    match outcome {
        Outcome::Failed { .. } => "not read".to_owned(),
        Outcome::Checked(check) if check.gaps.is_empty() => tally(check),
        Outcome::Checked(check) => format!("{}, {}", tally(check), count(check.gaps.len(), "gap")),
    }
}

fn tally(check: &Check) -> String {
    if check.findings.is_empty() { "no findings".to_owned() } else { findings::tally(&check.findings) }
}

/// `2 distinct findings in 3 of 29 clusters; 1 more context was not read.`
pub fn summary(list: &CheckList) -> String {
    let checked = list.checked().count();
    if checked == 0 {
        return "No cluster could be read.".to_owned();
    }
    let (distinct, clusters) = (list.distinct_findings().len(), count(checked, "cluster"));
    let mut text = if distinct > 0 {
        let troubled = list.checked().filter(|(_, check)| !check.findings.is_empty()).count();
        format!("{} in {troubled} of {clusters}", count(distinct, "distinct finding"))
    } else if list.checked().any(|(_, check)| !check.suppressed.is_empty()) {
        format!("No other findings in {clusters}")
    } else {
        format!("No findings in {clusters}")
    };
    let incomplete = list.checked().filter(|(_, check)| !check.gaps.is_empty()).count();
    if incomplete > 0 {
        text += &format!("; {incomplete} with gaps that may hide more");
    }
    if checked < list.clusters.len() {
        text += &format!("; {} not read at all", count(list.clusters.len() - checked, "more context"));
    }
    text + "."
}
