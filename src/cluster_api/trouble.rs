//! Whether an extension can be reached, judged from objects alone.

use super::symptom::without_url;
use super::{Config, Failure, Stuck, Symptom};
use crate::backends::certificate::{Bundle, Flaw};
use crate::backends::health;
use crate::graph::Reason;
use crate::model::{Assumption, Depth, Object, Presence, View};

/// Why the controller's next discovery of a config fails.
#[derive(Clone, Debug)]
pub struct Trouble {
    /// Its reason is a clause that stands alone: "service/hooks (backup) does not exist".
    pub reason: Reason,
    /// Whether calls to its registered handlers fail too. They need neither the CA Secret nor a valid discovery.
    pub calls_fail: bool,
}

/// The best evidence that there is. `callers` are those whose last call to one of its handlers failed.
pub(super) fn trouble(view: &View, config: &Config, callers: &[(&Object, &Stuck)]) -> Option<Trouble> {
    let of_server =
        [of_backend(view, config), of_discovery(config), of_calls(config, callers), of_bundle(view, config)];
    let all = of_config(config).into_iter().chain(of_server.into_iter().flatten()).chain(of_secret(view, config));
    all.min_by_key(|trouble| (!trouble.reason.is_certain(), !trouble.calls_fail))
}

fn certain(reason: String, calls_fail: bool) -> Option<Trouble> {
    Some(Trouble { reason: Reason::new(reason), calls_fail })
}

fn of_config(config: &Config) -> Option<Trouble> {
    if config.is_placeholder() {
        return certain("it is the placeholder of an eviction that did not finish".into(), true);
    }
    certain(config.base_url().err()?, false)
}

fn of_backend(view: &View, config: &Config) -> Option<Trouble> {
    let endpoint = config.endpoint()?;
    let health = Some(health(view, &endpoint)).filter(|health| health.is_dead())?;
    certain(format!("{} {}", endpoint.service(view)?, health.predicate()), true)
}

fn of_bundle(view: &View, config: &Config) -> Option<Trouble> {
    let flaw = Bundle::of(config.client_config()).flaw(&config.endpoint()?, false, view.now);
    let expired = flaw.filter(|flaw| matches!(flaw, Flaw::Expired(_)) && config.ca_secret().is_none())?;
    // A dump does not say when it was taken, and its bundle may have been valid then.
    certain(format!("its caBundle {expired}"), true).filter(|_| view.is_of_cluster() || !config.object.from_server)
}

/// A failed injection ends the reconciliation before discovery, and leaves `Discovered` as it was.
fn of_secret(view: &View, config: &Config) -> Option<Trouble> {
    match config.ca_secret()? {
        Err(problem) => certain(problem, false),
        // Dumps leave Secrets out, and beside a manifest the Secret is issued later.
        Ok(_) if !view.is_of_cluster() || !config.object.from_server => None,
        Ok(id) if matches!(view.find(&id, Depth::Metadata), Presence::Absent) => {
            certain(format!("its CA comes from {id}, which does not exist"), false)
        }
        Ok(_) => None,
    }
}

fn of_discovery(config: &Config) -> Option<Trouble> {
    let condition = config.discovered().filter(|condition| condition.is_false())?;
    let error = condition.message.split_once("\": ").map_or(condition.message.as_str(), |(_, cause)| cause);
    let cause = if error.is_empty() { condition.reason.clone() } else { without_url(error) };
    let reason = format!("its discovery fails: {cause}");
    let reason = match () {
        () if condition.outdated => Reason::new(reason)
            .assuming(Assumption::of("edit-has-not-helped", "the edit since that discovery has not helped")),
        () if config.is_paused() => Reason::new(reason)
            .assuming(Assumption::of("server-still-down", "the server has not come back since it was paused")),
        () => Reason::new(reason),
    };
    Some(Trouble { reason, calls_fail: Failure::of(&condition.message) != Failure::Answer })
}

/// `Discovered=True` can be ten minutes old, so a Cluster often knows first.
fn of_calls(config: &Config, callers: &[(&Object, &Stuck)]) -> Option<Trouble> {
    let success = config.discovered().filter(|condition| condition.is_true()).and_then(|condition| condition.since);
    let host = config.base_url().ok().and_then(|url| url.host_str().map(str::to_owned)).unwrap_or_default();
    let judge = |(caller, stuck): &(&Object, &Stuck)| {
        let Symptom::CallFailed { failure, error, .. } = &stuck.symptom else { return None };
        let reason = format!("the last call for {} failed: {error}", caller.id);
        let began = stuck.condition.as_ref().and_then(|condition| condition.since);
        let is_older = began.is_some_and(|began| success > Some(began));
        let reason = match failure {
            Failure::Answer => return None,
            _ if is_older || stuck.is_outdated() || !stuck.message().to_lowercase().contains(&host) => {
                Reason::new(reason).assuming(Assumption::of(
                    "error-is-current",
                    "the error is current, although something has changed since it first appeared",
                ))
            }
            Failure::Timeout => Reason::new(reason)
                .assuming(Assumption::of("server-is-down", "the server is down, and not just slow for this hook")),
            Failure::Connection => Reason::new(reason),
        };
        Some(Trouble { reason, calls_fail: true })
    };
    callers.iter().filter_map(judge).min_by_key(|trouble| !trouble.reason.is_certain())
}
