//! Which findings `check` leaves out, and how it says so. Gaps are never left out.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::builder::PossibleValuesParser;
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Serialize;

use crate::engine::{self, Baseline, IGNORE, Novelty, Suppressor};
use crate::model::Snapshot;
use crate::model::prose::{count, listing};
use crate::rules::{self, Finding};

#[derive(clap::Args)]
pub struct FilterArgs {
    /// Report only these rules; `explain` lists them (repeatable, or separated by commas)
    #[arg(long = "rule", value_name = "RULE", value_delimiter = ',')]
    #[arg(value_parser = rule_name(), hide_possible_values = true)]
    rules: Vec<String>,
    /// Do not report these rules
    #[arg(long = "skip-rule", value_name = "RULE", value_delimiter = ',')]
    #[arg(value_parser = rule_name(), hide_possible_values = true)]
    skipped_rules: Vec<String>,
    /// Report only what is new, or graver, since this output of `check -o json`
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
}

fn rule_name() -> PossibleValuesParser {
    PossibleValuesParser::new(rules::all().map(|rule| rule.name))
}

pub struct Filter<'a> {
    args: &'a FilterArgs,
    baseline: Option<Baseline>,
}

#[derive(Serialize)]
pub struct Suppressed<'a> {
    pub by: Suppressor,
    #[serde(flatten)]
    pub finding: &'a Finding,
}

impl Filter<'_> {
    pub fn load(args: &FilterArgs) -> Result<Filter<'_>> {
        let read = |path| read_baseline(path).with_context(|| format!("cannot use the baseline {}", path.display()));
        let filter = Filter { args, baseline: args.baseline.as_deref().map(read).transpose()? };
        if !rules::all().any(|rule| filter.selects(rule.name)) {
            bail!("--skip-rule leaves no rule to check");
        }
        Ok(filter)
    }

    fn selects(&self, rule: &str) -> bool {
        let is_among = |names: &[String]| names.iter().any(|name| name == rule);
        (self.args.rules.is_empty() || is_among(&self.args.rules)) && !is_among(&self.args.skipped_rules)
    }

    /// `None` without a baseline.
    pub fn novelty(&self, finding: &Finding) -> Option<Novelty> {
        self.baseline.as_ref().map(|baseline| baseline.novelty(finding))
    }

    pub fn suppressor(&self, snapshot: &Snapshot, finding: &Finding) -> Option<Suppressor> {
        if !self.selects(finding.rule) {
            Some(Suppressor::Flag)
        } else if engine::is_ignored(snapshot, finding) {
            Some(Suppressor::Annotation)
        } else {
            (self.novelty(finding) == Some(Novelty::Known)).then_some(Suppressor::Baseline)
        }
    }

    pub fn suppressed<'f>(
        &self,
        snapshot: &Snapshot,
        findings: impl Iterator<Item = &'f Finding>,
    ) -> Vec<Suppressed<'f>> {
        findings.filter_map(|finding| Some(Suppressed { by: self.suppressor(snapshot, finding)?, finding })).collect()
    }

    /// What was left out, and what of the baseline is not among `all` the findings.
    pub fn notes(&self, suppressed: &[Suppressed], all: &[Finding]) -> Vec<String> {
        let mut notes = Vec::new();
        let causes = [
            (Suppressor::Flag, "--rule or --skip-rule".to_owned()),
            (Suppressor::Annotation, format!("the annotation {IGNORE}")),
            (Suppressor::Baseline, "the baseline".to_owned()),
        ];
        let shares = causes.iter().filter_map(|(by, cause)| {
            let number = suppressed.iter().filter(|each| each.by == *by).count();
            (number > 0).then(|| format!("{} by {cause}", count(number, "finding")))
        });
        if !suppressed.is_empty() {
            notes.push(format!("Hidden: {}.", listing(shares, causes.len())));
        }
        let unmatched = self.baseline.as_ref().map_or(0, |baseline| baseline.unmatched(all));
        if unmatched > 0 {
            notes.push(format!("In the baseline, and not found again: {}.", count(unmatched, "finding")));
        }
        notes
    }
}

fn read_baseline(path: &Path) -> Result<Baseline> {
    // PowerShell's `>` writes UTF-16.
    let text = io::read_to_string(DecodeReaderBytesBuilder::new().strip_bom(true).build(File::open(path)?))?;
    if text.trim().is_empty() {
        bail!("it is empty; a shell empties the file that `>` names before the command starts");
    }
    let report = serde_json::from_str(&text).context("it is not the output of `kubectl extguard check -o json`")?;
    Baseline::from_report(&report)
}
