//! The findings that an earlier `check -o json` reported, of one cluster or of many. The samples
//! `tests/formats/baseline-*.json` must stay readable.

use serde::Deserialize;
use serde_json::Value;

use crate::model::{API_VERSION, ClusterIdentity, Json, ObjectRef, Snapshot};
use crate::rules::{Finding, Severity};

#[derive(Debug, thiserror::Error)]
pub enum BaselineError {
    #[error("it is empty; a shell empties the file that `>` names before the command starts")]
    Empty,
    #[error("it is not the output of `kubectl extguard check -o json`")]
    NotAReport(#[source] Option<serde_json::Error>),
    #[error("this version of extguard reads baselines of {API_VERSION}, not {0}")]
    OtherVersion(Value),
    #[error("{path}: {cause}")]
    BadEntry { path: String, cause: String },
}

/// How a finding compares with a baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Novelty {
    New,
    Graver,
    Known,
}

#[derive(Debug)]
pub enum Baseline {
    OneCluster(Accepted),
    ManyClusters(Vec<Accepted>),
}

/// The findings that are accepted in one cluster.
#[derive(Debug)]
pub struct Accepted {
    /// `None` for a report on files, or by an earlier release. It then holds for every cluster.
    cluster: Option<ClusterIdentity>,
    cluster_id: Option<String>,
    entries: Vec<Entry>,
}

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
        let is_of_one = report.text("kind") == Some("Check") && report.at("findings").is_array();
        let is_of_many = report.text("kind") == Some("CheckList") && report.at("clusters").is_array();
        if !is_of_one && !is_of_many {
            return Err(BaselineError::NotAReport(None));
        }
        if report.text("apiVersion") != Some(API_VERSION) {
            return Err(BaselineError::OtherVersion(report.at("apiVersion").clone()));
        }
        if is_of_one {
            return Accepted::read(&report, "").map(Baseline::OneCluster);
        }
        let each = report.list("clusters").iter().enumerate();
        let all = each.map(|(index, report)| Accepted::read(report, &format!("clusters[{index}].")));
        all.collect::<Result<_, _>>().map(Baseline::ManyClusters)
    }

    /// `None` if the baseline is of other clusters. The same cause has the same id everywhere, and accepting it in a
    /// test cluster must not accept it in production.
    pub fn accepted_in(&self, snapshot: &Snapshot) -> Option<&Accepted> {
        match self {
            // Files may be those of that very cluster.
            Baseline::OneCluster(only) if only.cluster.is_none() || snapshot.cluster.is_none() => Some(only),
            Baseline::OneCluster(only) => (only.has_names_of(snapshot) || only.has_id_of(snapshot)).then_some(only),
            Baseline::ManyClusters(all) => {
                let by_names = all.iter().find(|each| each.has_names_of(snapshot));
                by_names.or_else(|| all.iter().find(|each| each.has_id_of(snapshot)))
            }
        }
    }
}

impl Accepted {
    /// `path` leads to the report within its file.
    fn read(report: &Value, path: &str) -> Result<Accepted, BaselineError> {
        let bad = |field: &str, cause: String| BaselineError::BadEntry { path: format!("{path}{field}"), cause };
        let cluster = Option::deserialize(report.at("cluster")).map_err(|error| bad("cluster", error.to_string()))?;
        let mut entries = Vec::new();
        for list in ["findings", "suppressed"] {
            for (index, value) in report.list(list).iter().enumerate() {
                if list == "findings" || value.text("by") == Some("baseline") {
                    for value in [value].into_iter().chain(value.list("symptoms")) {
                        entries.push(Entry::read(value).map_err(|cause| bad(&format!("{list}[{index}]"), cause))?);
                    }
                }
            }
        }
        Ok(Accepted { cluster, cluster_id: report.text("clusterId").map(str::to_owned), entries })
    }

    /// Neither name is enough: installers give every cluster the same context, and a gateway gives all one address.
    fn has_names_of(&self, snapshot: &Snapshot) -> bool {
        match (&self.cluster, &snapshot.cluster) {
            (Some(own), Some(other)) => own.context == other.context && own.server == other.server,
            _ => false,
        }
    }

    fn has_id_of(&self, snapshot: &Snapshot) -> bool {
        self.cluster_id.is_some() && self.cluster_id.as_deref() == snapshot.cluster_id()
    }

    pub fn novelty(&self, finding: &Finding) -> Novelty {
        match self.entries.iter().filter(|entry| entry.is(finding)).map(|entry| entry.severity).max() {
            None => Novelty::New,
            Some(accepted) if accepted < finding.severity => Novelty::Graver,
            Some(_) => Novelty::Known,
        }
    }

    /// How many entries match none of these findings.
    pub fn unmatched(&self, findings: &[Finding]) -> usize {
        self.entries.iter().filter(|entry| !findings.iter().any(|finding| entry.is(finding))).count()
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
        let baseline = |finding: Finding| Accepted::read(&json!({"findings": [finding]}), "").unwrap();
        let short = baseline(finding("abcdef", old, "old"));
        assert_eq!(short.novelty(&finding(old, old, "old")), Novelty::Known);
        assert_eq!(short.novelty(&finding(twin, twin, "twin")), Novelty::New);
        let long = baseline(finding(old, old, "old"));
        assert_eq!(long.novelty(&finding("abcdef", old, "old")), Novelty::Known);
        assert_eq!(long.novelty(&finding("abcdef", twin, "old")), Novelty::New);
    }
}
