//! The report of `check`, for people.

use std::collections::{BTreeMap, BTreeSet};

use super::{Detail, findings, printable};
use crate::engine::IGNORE;
use crate::model::prose::{count, listing};
use crate::model::{Gap, ObjectRef, Origin};
use crate::report::check::{Check, Note, Suppressor};
use crate::report::coldstart::Arrow;
use crate::rules::{Finding, Severity};

/// More findings of one shape than this are grouped.
const MANY: usize = 10;
/// How many of a group get a line each, after the first, which is shown in full.
const HEADLINES: usize = 4;

/// What makes findings read alike.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Shape<'a> {
    rule: &'a str,
    severity: Severity,
    kind: Option<&'a str>,
    links: usize,
    closed_now: Option<bool>,
}

impl Shape<'_> {
    fn of(finding: &Finding) -> Shape<'_> {
        Shape {
            rule: finding.rule,
            severity: finding.severity,
            kind: finding.objects.first().map(|object| object.kind.as_str()),
            links: finding.chain.len(),
            closed_now: finding.closed_now,
        }
    }
}

/// Every finding, with many of one shape as a group. `fix_command` is the command line that takes a finding's id.
pub fn text(check: &Check, detail: Detail, fix_command: &str) -> String {
    let in_full = |finding: &Finding| findings::finding(finding, detail, fix_command);
    grouped(&Vec::from_iter(&check.findings), detail, in_full, |finding| printable(&finding.message))
}

/// Shows each finding `in_full`. Of many of one shape only the first is, and a few more get a line `in_brief`.
pub(super) fn grouped(
    all: &[&Finding],
    detail: Detail,
    in_full: impl Fn(&Finding) -> String,
    in_brief: impl Fn(&Finding) -> String,
) -> String {
    let mut alike: BTreeMap<Shape, Vec<&Finding>> = BTreeMap::new();
    for finding in all {
        alike.entry(Shape::of(finding)).or_default().push(finding);
    }
    let mut texts = Vec::new();
    for finding in all {
        match alike.get(&Shape::of(finding)).map(Vec::as_slice) {
            Some([first, others @ ..]) if others.len() >= MANY && detail == Detail::Brief => {
                if first.fingerprint == finding.fingerprint {
                    texts.push(in_full(first) + &group(finding.rule, others, &in_brief));
                }
            }
            _ => texts.push(in_full(finding)),
        }
    }
    texts.join("\n")
}

fn group(rule: &str, others: &[&Finding], in_brief: impl Fn(&Finding) -> String) -> String {
    let mut text = format!("  {} more are like it:\n", others.len());
    for finding in others.iter().take(HEADLINES) {
        text += &format!("    {}  {}\n", finding.id, in_brief(finding));
    }
    text + &format!("    … and {} more; --rule {rule} -o wide shows all\n", others.len().saturating_sub(HEADLINES))
}

/// The objects at fault, as `-o name` prints them.
pub fn names(check: &Check) -> String {
    let objects: BTreeSet<&ObjectRef> = check.findings.iter().flat_map(|finding| &finding.objects).collect();
    super::names(objects)
}

pub fn arrows(check: &Check) -> Vec<Arrow> {
    let mut arrows = Vec::new();
    for finding in &check.findings {
        let on_cycle = finding.is_cycle();
        arrows.extend(finding.chain.iter().map(|link| Arrow { link: link.clone(), on_cycle }));
    }
    arrows
}

/// The lines that go to stderr beside the report, in every format.
pub fn notes(check: &Check) -> Vec<String> {
    let mut lines = Vec::from_iter(hidden(check));
    for note in &check.notes {
        lines.push(match note {
            Note::NoSuchNamespace(name) => format!("warning: there is no namespace {name}"),
            Note::Unchecked(sentence) => sentence.clone(),
            Note::NotInBaseline => "The baseline is not of this cluster, so it hides nothing here.".to_owned(),
            Note::GoneSinceBaseline(number) => {
                format!("In the baseline, and not found again: {}.", count(*number, "finding"))
            }
        });
    }
    lines
}

fn hidden(check: &Check) -> Option<String> {
    if check.suppressed.is_empty() {
        return None;
    }
    let mut numbers: BTreeMap<Suppressor, usize> = BTreeMap::new();
    for each in &check.suppressed {
        *numbers.entry(each.by).or_default() += 1;
    }
    let mut shares = Vec::new();
    for (suppressor, number) in numbers {
        let cause = match suppressor {
            Suppressor::Flag => "--rule or --skip-rule".to_owned(),
            Suppressor::Annotation => format!("the annotation {IGNORE}"),
            Suppressor::Baseline => "the baseline".to_owned(),
        };
        shares.push(format!("{} by {cause}", count(number, "finding")));
    }
    Some(format!("Hidden: {}.", listing(shares, usize::MAX)))
}

/// `2 errors, 1 warning in 263 objects.`
pub fn summary(check: &Check) -> String {
    let tally = if !check.findings.is_empty() {
        findings::tally(&check.findings)
    } else if check.suppressed.is_empty() {
        "No findings".to_owned()
    } else {
        "No other findings".to_owned()
    };
    let about = match (&check.scope.namespace, &check.scope.labels) {
        (Some(name), Some(_)) => format!(" concerning namespace {name} and objects with those labels,"),
        (Some(name), None) => format!(" concerning namespace {name},"),
        (None, Some(_)) => " concerning objects with those labels,".to_owned(),
        (None, None) => String::new(),
    };
    format!("{tally}{about} in {}{}", count(check.objects_read, "object"), caveat(check.origin, &check.gaps))
}

/// Ends a summary with what keeps it from meaning "healthy".
pub fn caveat(origin: Origin, gaps: &BTreeSet<Gap>) -> &'static str {
    if origin == Origin::Files {
        "; the rest of the cluster was not seen."
    } else if gaps.is_empty() {
        "."
    } else {
        "; what could not be read may hide more:"
    }
}
