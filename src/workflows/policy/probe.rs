//! Asks the API server whether a single-owner policy is in force. Its status does not say; only a write shows it.

use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::admission::answer::{names_binding, names_policy};
use crate::apply::Api;
use crate::ownership::policy::{Mode, PROBE};
use crate::source::ApiError;

/// This namespace cannot be deleted.
const NAMESPACE: &str = "default";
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

#[derive(Debug, thiserror::Error)]
pub enum Unconfirmed {
    #[error(transparent)]
    Answered(Answer),
    #[error("a dry-run write to namespace {NAMESPACE} failed: {0}")]
    Unheard(ApiError),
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
async fn ask(api: Api<'_>, policy: &str, label: &str) -> Result<Answer, ApiError> {
    let mut warnings = match api.try_labels(NAMESPACE, json!({label: "probe", PROBE: policy})).await {
        Ok(warnings) => warnings,
        Err(error) if names_policy(&error.message, policy) => return Ok(Answer::Denied(error.message)),
        Err(error) => return Err(error),
    };
    warnings.retain(|text| names_policy(text, policy));
    Ok(if warnings.is_empty() { Answer::Passed } else { Answer::Warned(warnings) })
}

/// Probes until `wanted` has accepted the answer several times in a row.
pub async fn wait(
    api: Api<'_>,
    policy: &str,
    label: &str,
    timeout: Duration,
    wanted: impl Fn(&Answer) -> bool,
) -> Result<(), Unconfirmed> {
    let (deadline, mut accepted) = (Instant::now() + timeout, 0);
    loop {
        let answer = ask(api, policy, label).await;
        accepted = if answer.as_ref().is_ok_and(&wanted) { accepted + 1 } else { 0 };
        if accepted >= IN_A_ROW {
            return Ok(());
        } else if accepted == 0 && Instant::now() >= deadline {
            return Err(answer.map_or_else(Unconfirmed::Unheard, Unconfirmed::Answered));
        }
        sleep(PAUSE).await;
    }
}
