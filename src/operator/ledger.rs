//! The findings that have been announced, kept in a ConfigMap so that the next leader neither repeats nor forgets them.

use std::collections::BTreeMap;

use http::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::NAME;
use super::leader::APPLY;
use super::status::{Notice, Report};
use crate::model::Json;
use crate::source::{ApiError, Connection};

pub const LEDGER: &str = "extguard-announced";
const FORMAT: u64 = 1;
/// What fits into a ConfigMap, with the longest names.
const MAX_FINDINGS: usize = 1000;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    format: u64,
    /// Part of every Event's name, so that whoever repeats a round that was not saved makes the same Events.
    pub round: u64,
    /// By fingerprint.
    pub announced: BTreeMap<String, Notice>,
    #[serde(skip)]
    resource_version: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Turn {
    Appeared,
    Cleared,
}

impl Ledger {
    pub async fn load(connection: &Connection, namespace: &str) -> Result<Ledger, ApiError> {
        match connection.send(Method::GET, &path(namespace), "", None).await {
            Err(error) if error.is_not_found() => Ok(Ledger::default()),
            answer => Ok(Ledger::from_config_map(&answer?)),
        }
    }

    fn from_config_map(config_map: &Value) -> Ledger {
        let stored = config_map.text("data.ledger").and_then(|text| serde_json::from_str::<Ledger>(text).ok());
        let ledger = stored.filter(|ledger| ledger.format == FORMAT).unwrap_or_else(|| {
            tracing::warn!(name = LEDGER, "the ledger is damaged or of another format, so findings are announced anew");
            Ledger::default()
        });
        Ledger { resource_version: config_map.text("metadata.resourceVersion").map(str::to_owned), ..ledger }
    }

    /// A conflict means that someone else has written it since it was loaded.
    pub async fn save(&mut self, connection: &Connection, namespace: &str) -> Result<(), ApiError> {
        self.format = FORMAT;
        let config_map = json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": LEDGER, "resourceVersion": self.resource_version},
            "data": {"ledger": json!(self).to_string()},
        });
        let path = format!("{}?fieldManager={NAME}&force=true", path(namespace));
        let saved = connection.send(Method::PATCH, &path, APPLY, Some(&config_map)).await?;
        self.resource_version = saved.text("metadata.resourceVersion").map(str::to_owned);
        Ok(())
    }

    /// What has yet to be announced. A finding whose object can no longer be read has not been seen to clear.
    pub fn news(&self, report: &Report) -> Vec<(Turn, String, Notice)> {
        let is_seen = |notice: &Notice| {
            !report.in_doubt
                && notice.object.as_ref().is_none_or(|id| {
                    report.extent.covers(&id.group_kind(), &id.namespace) || report.extent.coverage.absent.contains(id)
                })
        };
        let cleared =
            self.announced.iter().filter(|(key, notice)| !report.findings.contains_key(*key) && is_seen(notice));
        let mut appeared = Vec::from_iter(report.findings.iter().filter(|(key, _)| !self.announced.contains_key(*key)));
        appeared.sort_by_key(|(_, notice)| std::cmp::Reverse(notice.severity));
        appeared.truncate(MAX_FINDINGS.saturating_sub(self.announced.len()));
        let news =
            cleared.map(|each| (Turn::Cleared, each)).chain(appeared.into_iter().map(|each| (Turn::Appeared, each)));
        news.map(|(turn, (key, notice))| (turn, key.clone(), notice.clone())).collect()
    }
}

fn path(namespace: &str) -> String {
    format!("/api/v1/namespaces/{namespace}/configmaps/{LEDGER}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Depth, Snapshot, kinds};

    /// Frozen: every later version must read it.
    const FORMAT_1: &str = r#"{"announced":{"7c41e9aa00112233":{"id":"7c41e9","object":{"group":"apps",
        "kind":"Deployment","name":"gate","namespace":"shop"},"rule":"cold-start-cycle","severity":"error",
        "uid":"5a1f","version":"v1"}},"format":1,"round":4}"#;

    fn stored(text: &str) -> Ledger {
        Ledger::from_config_map(&json!({"metadata": {"resourceVersion": "9"}, "data": {"ledger": text}}))
    }

    #[test]
    fn a_ledger_of_format_1_is_read_and_any_other_starts_afresh() {
        assert_eq!((stored(FORMAT_1).round, stored(FORMAT_1).announced.len()), (4, 1));
        for text in ["", "[]", &FORMAT_1.replace(r#""format":1"#, r#""format":2"#)] {
            assert_eq!(stored(text), Ledger { resource_version: Some("9".into()), ..Ledger::default() });
        }
    }

    #[test]
    fn a_finding_that_vanishes_into_a_gap_is_not_announced_as_cleared() {
        let mut report = Report {
            tally: Default::default(),
            began: tokio::time::Instant::now(),
            ended: crate::fixture::now(),
            findings: BTreeMap::new(),
            extent: Snapshot::default(),
            in_doubt: false,
            handlers: 0,
            objects: 0,
            watched_kinds: 0,
            guarded: Vec::new(),
        };
        assert!(stored(FORMAT_1).news(&report).is_empty());
        report.extent.coverage.record_list(&kinds::DEPLOYMENT, "", Depth::SelectedFields);
        assert!(matches!(stored(FORMAT_1).news(&report).as_slice(), [(Turn::Cleared, ..)]));
        assert!(stored(FORMAT_1).news(&Report { in_doubt: true, ..report }).is_empty());
    }
}
