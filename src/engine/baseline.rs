//! The findings that an earlier `check -o json` reported. `tests/formats/baseline-v1.json` must stay readable.

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::{API_VERSION, Json, ObjectRef};
use crate::rules::{Finding, Severity};

/// Why a finding is left out of a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Suppressor {
    /// `--rule` or `--skip-rule`.
    Flag,
    Annotation,
    Baseline,
}

/// How a finding compares with a baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Novelty {
    New,
    Graver,
    Known,
}

#[derive(Debug)]
pub struct Baseline(Vec<Entry>);

#[derive(Debug, Deserialize)]
struct Entry {
    id: String,
    rule: String,
    severity: Severity,
    #[serde(default)]
    objects: Vec<ObjectRef>,
}

impl Baseline {
    /// A report that was itself made against a baseline still accepts all that this one did.
    pub fn from_report(report: &Value) -> Result<Baseline> {
        if report.text("kind") != Some("Check") || !report.at("findings").is_array() {
            bail!("it is not the output of `kubectl extguard check -o json`");
        }
        if report.text("apiVersion") != Some(API_VERSION) {
            bail!("this version of extguard reads baselines of {API_VERSION}, not {}", report.at("apiVersion"));
        }
        let numbered = |list: &'static str| report.list(list).iter().enumerate().map(move |each| (list, each));
        let carried = numbered("suppressed").filter(|(_, (_, each))| each.text("by") == Some("baseline"));
        let entries = numbered("findings").chain(carried);
        let entries =
            entries.map(|(list, (index, each))| Entry::read(each).with_context(|| format!("{list}[{index}]")));
        entries.collect::<Result<_>>().map(Baseline)
    }

    pub fn novelty(&self, finding: &Finding) -> Novelty {
        match self.0.iter().filter(|entry| entry.is(finding)).map(|entry| entry.severity).max() {
            None => Novelty::New,
            Some(accepted) if accepted < finding.severity => Novelty::Graver,
            Some(_) => Novelty::Known,
        }
    }

    /// How many entries match none of these findings.
    pub fn unmatched(&self, findings: &[Finding]) -> usize {
        self.0.iter().filter(|entry| !findings.iter().any(|finding| entry.is(finding))).count()
    }
}

impl Entry {
    fn read(value: &Value) -> Result<Entry> {
        let mut entry = Entry::deserialize(value)?;
        // Anything shorter would accept findings that nobody has seen.
        if !matches!(entry.id.len(), 6 | 16) || !entry.id.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            bail!("the id must be 6 or 16 hexadecimal digits");
        }
        entry.id.make_ascii_lowercase();
        Ok(entry)
    }

    fn is(&self, finding: &Finding) -> bool {
        // An id grows when a second finding starts with the same digits. Then only the objects tell the two apart.
        let is_ambiguous = self.id.len() < finding.id.len() && !self.objects.is_empty();
        self.rule == finding.rule
            && finding.fingerprint.starts_with(&self.id)
            && (!is_ambiguous || self.objects.first() == finding.objects.first())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::kinds;
    use crate::rules::COLD_START_CYCLE;

    fn finding(id: &str, fingerprint: &str, pod: &str) -> Finding {
        let plain = Finding::new(&COLD_START_CYCLE, "", Severity::Error, "");
        Finding { id: id.into(), fingerprint: fingerprint.into(), objects: vec![kinds::POD.object("a", pod)], ..plain }
    }

    #[test]
    fn an_id_that_grew_or_shrank_is_the_same_finding_and_its_twin_is_not() {
        let (old, twin) = ("abcdef0000000000", "abcdef1111111111");
        let baseline = |finding: Finding| {
            Baseline::from_report(&json!({"apiVersion": API_VERSION, "kind": "Check", "findings": [finding]})).unwrap()
        };
        let short = baseline(finding("abcdef", old, "old"));
        assert_eq!(short.novelty(&finding(old, old, "old")), Novelty::Known);
        assert_eq!(short.novelty(&finding(twin, twin, "twin")), Novelty::New);
        let long = baseline(finding(old, old, "old"));
        assert_eq!(long.novelty(&finding("abcdef", old, "old")), Novelty::Known);
        assert_eq!(long.novelty(&finding("abcdef", twin, "old")), Novelty::New);
    }
}
