//! Counts findings for the metrics that tell an outage from a trap that has not sprung.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::Text;
use crate::rules::{Finding, Severity};

/// One webhook can hold up every namespace, and each series costs Prometheus memory.
const MOST_NAMESPACE_SERIES: usize = 2000;
/// No namespace can have this name.
pub const OTHER_NAMESPACES: &str = "(other)";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Class {
    pub rule: &'static str,
    pub severity: Severity,
    pub is_latent: bool,
}

#[derive(Default)]
pub struct Tally {
    pub by_class: BTreeMap<Class, usize>,
    /// A finding counts in each namespace of its causes and victims. One that has none counts under the empty name.
    pub by_namespace: BTreeMap<(Text, Class), usize>,
}

impl Tally {
    /// `findings` has the gravest first, and so those keep their namespaces when there are too many.
    pub fn of(findings: &[Finding]) -> Tally {
        let mut tally = Tally::default();
        for finding in findings {
            let class = Class { rule: finding.rule, severity: finding.severity, is_latent: finding.is_latent };
            *tally.by_class.entry(class).or_default() += 1;

            let mut namespaces: BTreeSet<Text> = finding.involved().map(|object| object.home().clone()).collect();
            if namespaces.len() > 1 {
                namespaces.remove(&Text::EMPTY);
            }
            let mut is_cut_short = false;
            for namespace in namespaces {
                let key = (namespace, class);
                if tally.by_namespace.len() < MOST_NAMESPACE_SERIES || tally.by_namespace.contains_key(&key) {
                    *tally.by_namespace.entry(key).or_default() += 1;
                } else {
                    is_cut_short = true;
                }
            }
            if is_cut_short {
                *tally.by_namespace.entry((OTHER_NAMESPACES.into(), class)).or_default() += 1;
            }
        }
        tally
    }
}
