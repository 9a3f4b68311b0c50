//! Asks the API server whether a single-owner policy is in force. Its status does not say; only a write shows it.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use http::Request;
use http::header::{CONTENT_TYPE, WARNING};
use http_body_util::BodyExt;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use crate::admission::answer::{names_binding, names_policy};
use crate::model::Json;
use crate::ownership::policy::{Mode, PROBE};
use crate::source::Cluster;

/// This namespace cannot be deleted, and nothing is stored.
const DRY_RUN: &str = "/api/v1/namespaces/default?dryRun=All";
const PATIENCE: Duration = Duration::from_secs(15);
const PAUSE: Duration = Duration::from_millis(100);
/// Several API servers may stand behind one address, each with its own cache of policies.
const IN_A_ROW: usize = 3;

/// What the policy did to the probe. Each string is the server's whole message.
#[derive(Debug, thiserror::Error)]
pub enum Answer {
    #[error("the policy denies a dry-run write")]
    Denied(String),
    #[error("the policy answers a dry-run write with a warning")]
    Warned(Vec<String>),
    #[error("the policy does not react to a dry-run write")]
    Passed,
}

impl Answer {
    /// Whether this is the one that this mode gives. `message` is what the policy must have said.
    pub fn shows(&self, policy: &str, mode: Mode, message: &str) -> bool {
        let is_from = |text: &String, binding: &str| names_binding(text, binding) && text.contains(message);
        match (mode, self) {
            (Mode::Deny, Answer::Denied(text)) => is_from(text, policy),
            (Mode::Warn, Answer::Warned(texts)) => texts.iter().any(|text| is_from(text, policy)),
            (Mode::Audit, Answer::Warned(texts)) => texts.iter().all(|text| is_from(text, &format!("{policy}-probe"))),
            _ => false,
        }
    }
}

/// Fails when something else refused the write before the policy was heard.
async fn ask(cluster: &Cluster, policy: &str, label: &str) -> Result<Answer> {
    let patch = json!({"metadata": {"labels": {label: "probe", PROBE: policy}}}).to_string();
    let request = Request::patch(DRY_RUN).header(CONTENT_TYPE, "application/merge-patch+json");
    // Sent directly, because a warning comes in a header.
    let exchange = async {
        let (head, body) = cluster.client().send(request.body(patch.into_bytes().into())?).await?.into_parts();
        anyhow::Ok((head, body.collect().await?.to_bytes()))
    };
    let (head, body) = timeout(PATIENCE, exchange).await.map_err(|_| anyhow!("no answer within {PATIENCE:?}"))??;

    let is_its = |text: &str| names_policy(text, policy);
    let status: Value = serde_json::from_slice(&body).unwrap_or_default();
    let message = status.text("message").unwrap_or_default();
    let warnings = head.headers.get_all(WARNING).iter().filter_map(|value| value.to_str().ok());
    let warnings: Vec<String> = warnings.filter(|text| is_its(text)).map(str::to_owned).collect();
    match () {
        () if !head.status.is_success() && is_its(message) => Ok(Answer::Denied(message.into())),
        () if !warnings.is_empty() => Ok(Answer::Warned(warnings)),
        () if head.status.is_success() => Ok(Answer::Passed),
        () => bail!("a dry-run write to namespace default was answered {}: {message}", head.status),
    }
}

/// Probes until `wanted` has accepted the answer several times in a row. The error is the last [`Answer`], if any came.
pub async fn wait(
    cluster: &Cluster,
    (policy, label): (&str, &str),
    timeout: Duration,
    wanted: impl Fn(&Answer) -> bool,
) -> Result<()> {
    let (deadline, mut accepted) = (Instant::now() + timeout, 0);
    loop {
        let answer = ask(cluster, policy, label).await;
        accepted = if answer.as_ref().is_ok_and(&wanted) { accepted + 1 } else { 0 };
        if accepted >= IN_A_ROW {
            return Ok(());
        } else if accepted == 0 && Instant::now() >= deadline {
            bail!(answer?);
        }
        sleep(PAUSE).await;
    }
}
