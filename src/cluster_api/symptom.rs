//! Reads the controller's error messages, which are the only trace that a hook call leaves on an object.

use super::{Condition, HOOKS, Handler, Hook};

/// How a call to a registered handler failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Failure {
    /// No connection, or no TLS.
    Connection,
    Timeout,
    /// The server answered, with an error or with nonsense.
    Answer,
}

/// From v1.10, Cluster API gives its deadline a cause, which Go prints in place of its own words.
const TIMEOUTS: [&str; 2] = ["context deadline exceeded", "http request timeout expired"];

impl Failure {
    /// Classifies the error of a hook call or of a discovery.
    pub fn of(error: &str) -> Failure {
        let request = error.split_once("http call failed: ").is_some_and(|(_, rest)| rest.starts_with("Post \""));
        match request {
            true if TIMEOUTS.iter().any(|words| error.contains(words)) => Failure::Timeout,
            true => Failure::Connection,
            false => Failure::Answer,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Symptom {
    /// The handler was called, so the controller's registry held it then.
    CallFailed { handler: String, failure: Failure, error: String },
    /// A ClusterClass names a handler that the controller cannot use: unknown, for another hook, or not selected.
    Unusable { handler: String },
    /// The controller has not finished its warm-up.
    ColdRegistry,
    /// Handlers answer "not yet". The message never says which.
    Deferred,
    /// The deletion waits for its hook, and no condition says why. Up to v1.11 a failing call looks like this.
    Unexplained,
}

/// An object's symptom, and where it shows.
#[derive(Clone, Debug)]
pub struct Stuck {
    pub symptom: Symptom,
    pub hook: Option<&'static Hook>,
    /// `None` for a deletion that shows nothing at all.
    pub condition: Option<Condition>,
}

const CALL: &str = "failed to call extension handler \"";

impl Stuck {
    /// What a `TopologyReconciled` or `VariablesReady` condition says about hooks.
    pub fn read(condition: &Condition) -> Option<Stuck> {
        let message = condition.message.as_str();
        let call = message.split_once(CALL).and_then(|(_, rest)| rest.split_once("\": "));
        let symptom = match call {
            _ if !condition.is_false() => return None,
            Some((handler, error)) => of_call(handler, error)?,
            None if is_cold(message) => Symptom::ColdRegistry,
            None if message.contains("hooks are blocking") || message.contains("\" is blocking") => Symptom::Deferred,
            None => return None,
        };
        Some(Stuck { symptom, hook: hook_in(message), condition: Some(condition.clone()) })
    }

    pub fn message(&self) -> &str {
        self.condition.as_ref().map_or("", |condition| &condition.message)
    }

    pub fn is_outdated(&self) -> bool {
        self.condition.as_ref().is_some_and(|condition| condition.outdated)
    }

    /// The handler that the error names.
    pub fn handler(&self) -> Option<&str> {
        match &self.symptom {
            Symptom::CallFailed { handler, .. } | Symptom::Unusable { handler } => Some(handler),
            Symptom::ColdRegistry | Symptom::Deferred | Symptom::Unexplained => None,
        }
    }

    /// The config whose handler the controller called in vain.
    pub fn called_config(&self) -> Option<&str> {
        Handler::config_of(self.handler().filter(|_| matches!(self.symptom, Symptom::CallFailed { .. }))?)
    }

    /// The part of the message that lasts as long as calls to any handler of that one's config fail in this way.
    pub fn signature(&self, handler: &str) -> String {
        let after = self.message().split_once(&format!("{CALL}{handler}\": ")).map_or("", |(_, after)| after);
        let how: Vec<&str> = after.split(' ').take(2).collect();
        format!(
            "{}\": {}",
            Handler::config_of(handler).map_or(handler.into(), |name| format!(".{name}")),
            how.join(" ")
        )
    }

    /// What waits: "creation", "deletion", "upgrade" or "topology".
    pub fn holds(&self) -> &'static str {
        self.hook.map_or("topology", |hook| hook.holds)
    }
}

/// The server's own words can follow, so only the start of `error` decides.
fn of_call(handler: &str, error: &str) -> Option<Symptom> {
    let handler = handler.to_owned();
    let starts = |starts: &[&str]| starts.iter().any(|start| error.starts_with(start));
    if starts(&["http call failed", "got failure response", "got unknown response status"]) {
        Some(Symptom::CallFailed { handler, failure: Failure::of(error), error: without_url(error) })
    } else if is_cold(error) {
        Some(Symptom::ColdRegistry)
    } else {
        let unusable = ["failed to get extension handler", "handler does not match", "namespaceSelector did not match"];
        starts(&unusable).then_some(Symptom::Unusable { handler })
    }
}

fn is_cold(message: &str) -> bool {
    message.contains("registry which has not been warmed up") || message.contains("registry not yet ready")
}

/// The cause at the end of a failed request. The URL before it is long, and its query can hold credentials.
pub(super) fn without_url(error: &str) -> String {
    let cause = error.split_once("http call failed: ").map_or(error, |(_, cause)| cause);
    let after_url = cause.strip_prefix("Post \"").and_then(|rest| rest.split_once("\": "));
    after_url.map_or(cause, |(_, cause)| cause).to_owned()
}

/// The first hook that the message names, in words or as a part of a URL.
fn hook_in(message: &str) -> Option<&'static Hook> {
    let mut words = message.split(|each: char| !each.is_ascii_alphanumeric() && each != '-');
    words.find_map(|word| HOOKS.iter().find(|hook| hook.name.eq_ignore_ascii_case(word)))
}
