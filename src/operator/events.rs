//! The leader's work: one Event when a finding appears, and one when it clears.
//!
//! Events are written first and the ledger after them. A leader that dies between the two leaves its successor to
//! make the same names, which the API server refuses as duplicates.

use std::sync::Arc;

use http::Method;
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::NAME;
use super::ledger::{LEDGER, Ledger, Turn};
use super::status::{Notice, Report, Status};
use crate::model::kinds;
use crate::render::printable;
use crate::rules::Severity;
use crate::source::{ApiError, Connection};

/// The server allows a note 1024 bytes.
const MAX_SUMMARY_LENGTH: usize = 800;

struct Announcer {
    connection: Connection,
    namespace: String,
    identity: String,
    status: Arc<Status>,
}

/// The ledger of one spell of leadership. It is kept in memory too, since a broken webhook may refuse the ConfigMap.
struct Term {
    since: Instant,
    ledger: Ledger,
    unsaved: bool,
}

pub async fn announce(connection: Connection, namespace: String, identity: String, status: Arc<Status>) {
    let mut reports = status.reports.subscribe();
    let announcer = Announcer { connection, namespace, identity, status };
    let mut term = None;
    while reports.changed().await.is_ok() {
        let (Some(report), Some(since)) = (announcer.status.report(), announcer.status.leading_since()) else {
            continue;
        };
        // An older report may know less than the previous leader did.
        if report.began < since {
            continue;
        }
        if let Err(error) = announcer.round(&mut term, since, &report).await {
            tracing::warn!(cause = error.message, "cannot announce every finding yet");
        }
    }
}

impl Announcer {
    async fn round(&self, kept: &mut Option<Term>, since: Instant, report: &Report) -> Result<(), ApiError> {
        let term = match kept.take().filter(|term| term.since == since) {
            Some(term) => term,
            None => Term { since, ledger: Ledger::load(&self.connection, &self.namespace).await?, unsaved: false },
        };
        let term = kept.insert(term);
        let (round, mut outcome) = (term.ledger.round, Ok(()));
        for (turn, key, notice) in term.ledger.news(report) {
            if self.status.leading_since() != Some(since) {
                break;
            }
            let name = format!("{NAME}-{key}-{round}-{turn:?}").to_lowercase();
            outcome = self.write(&name, turn, &notice).await;
            match (&outcome, turn) {
                (Err(_), _) => break,
                (Ok(()), Turn::Appeared) => term.ledger.announced.insert(key, notice),
                (Ok(()), Turn::Cleared) => term.ledger.announced.remove(&key),
            };
            (term.ledger.round, term.unsaved) = (round.wrapping_add(1), true);
        }
        if term.unsaved {
            let saved = term.ledger.save(&self.connection, &self.namespace).await;
            term.unsaved = saved.is_err();
            kept.take_if(|_| saved.as_ref().is_err_and(|error| error.code() == Some(409)));
            saved?;
        }
        outcome
    }

    /// Beside the object if that can be; a namespace that is being deleted takes no Events.
    async fn write(&self, name: &str, turn: Turn, notice: &Notice) -> Result<(), ApiError> {
        let ledger =
            json!({"apiVersion": "v1", "kind": kinds::CONFIG_MAP.kind, "namespace": self.namespace, "name": LEDGER});
        let Some(id) = &notice.object else { return self.create(&self.namespace, name, turn, notice, &ledger).await };
        let object = json!({
            "apiVersion": id.group_kind().api_version(&notice.version),
            "kind": id.kind, "namespace": id.namespace, "name": id.name, "uid": notice.uid,
        });
        // The server takes Events about cluster-scoped objects in `default`, and not here.
        let (home, stand_in) = if id.namespace.is_empty() { ("default", &ledger) } else { (&*id.namespace, &object) };
        match self.create(home, name, turn, notice, &object).await {
            // Without an answer it may have been written, and is tried again under the same name.
            Err(error) if error.code().is_some() => self.create(&self.namespace, name, turn, notice, stand_in).await,
            outcome => outcome,
        }
    }

    async fn create(
        &self,
        namespace: &str,
        name: &str,
        turn: Turn,
        notice: &Notice,
        about: &Value,
    ) -> Result<(), ApiError> {
        let Notice { id, rule, severity, .. } = notice;
        let note = match turn {
            Turn::Appeared => {
                let mut summary = printable(&notice.summary);
                summary.truncate(summary.floor_char_boundary(MAX_SUMMARY_LENGTH));
                format!("{} {rule} {id}: {summary}. See: kubectl extguard check", severity.name())
            }
            Turn::Cleared => format!("{rule} {id} has cleared"),
        };
        let event = json!({
            "metadata": {"name": name, "labels": {"extguard.dev/rule": rule, "extguard.dev/finding": id}},
            "eventTime": MicroTime(Timestamp::now()),
            "type": if turn == Turn::Appeared && *severity > Severity::Info { "Warning" } else { "Normal" },
            "reason": format!("Finding{turn:?}"),
            "action": "Check",
            "note": note,
            "regarding": about,
            "reportingController": "extguard.dev/operator",
            "reportingInstance": self.identity,
        });
        let path = format!("/apis/events.k8s.io/v1/namespaces/{namespace}/events");
        match self.connection.send(Method::POST, &path, "application/json", Some(&event)).await {
            Err(error) if !error.has_reason("AlreadyExists") => Err(error),
            _ => Ok(()),
        }
    }
}
