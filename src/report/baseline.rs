//! The findings that an earlier `check -o json` reported. `tests/formats/baseline-v1.json` must stay readable.

use serde::Deserialize;
use serde_json::Value;

use crate::model::{API_VERSION, Json, ObjectRef};
use crate::rules::{Finding, Severity};

#[derive(Debug, thiserror::Error)]
pub enum BaselineError {
    #[error("it is empty; a shell empties the file that `>` names before the command starts")]
    Empty,
    #[error("it is not the output of `kubectl extguard check -o json`")]
    NotAReport(#[source] Option<serde_json::Error>),
    #[error("this version of extguard reads baselines of {API_VERSION}, not {0}")]
    OtherVersion(Value),
    #[error("{list}[{index}]: {cause}")]
    BadEntry { list: &'static str, index: usize, cause: String },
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
    pub fn parse(text: &str) -> Result<Baseline, BaselineError> {
        if text.trim().is_empty() {
            return Err(BaselineError::Empty);
        }
        let report: Value = serde_json::from_str(text).map_err(|error| BaselineError::NotAReport(Some(error)))?;
        if report.text("kind") != Some("Check") || !report.at("findings").is_array() {
            return Err(BaselineError::NotAReport(None));
        }
        if report.text("apiVersion") != Some(API_VERSION) {
            return Err(BaselineError::OtherVersion(report.at("apiVersion").clone()));
        }
        let mut entries = Vec::new();
        for list in ["findings", "suppressed"] {
            for (index, value) in report.list(list).iter().enumerate() {
                if list == "findings" || value.text("by") == Some("baseline") {
                    entries.push(Entry::read(value).map_err(|cause| BaselineError::BadEntry { list, index, cause })?);
                }
            }
        }
        Ok(Baseline(entries))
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
    fn read(value: &Value) -> Result<Entry, String> {
        let mut entry = Entry::deserialize(value).map_err(|error| error.to_string())?;
        // Anything shorter would accept findings that nobody has seen.
        if !matches!(entry.id.len(), 6 | 16) || !entry.id.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Err("the id must be 6 or 16 hexadecimal digits".into());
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
            let report = json!({"apiVersion": API_VERSION, "kind": "Check", "findings": [finding]});
            Baseline::parse(&report.to_string()).unwrap()
        };
        let short = baseline(finding("abcdef", old, "old"));
        assert_eq!(short.novelty(&finding(old, old, "old")), Novelty::Known);
        assert_eq!(short.novelty(&finding(twin, twin, "twin")), Novelty::New);
        let long = baseline(finding(old, old, "old"));
        assert_eq!(long.novelty(&finding("abcdef", old, "old")), Novelty::Known);
        assert_eq!(long.novelty(&finding("abcdef", twin, "old")), Novelty::New);
    }
}
