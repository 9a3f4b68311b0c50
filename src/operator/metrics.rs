//! `/healthz`, `/readyz` and `/metrics`. Gauges are made anew from the last report, so that no series outlives its cause.

use std::sync::atomic::Ordering::Relaxed;

use http::{Request, StatusCode};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;

use super::server::{Reply, plain, reply};
use super::status::{Report, Status};
use super::tally::{Class, OTHER_NAMESPACES, Tally};
use crate::model::names::is_dns_label;
use crate::rules::{self, Severity};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub fn answer<B>(status: &Status, request: &Request<B>) -> Reply {
    match (request.uri().path(), status.why_unready()) {
        ("/healthz", _) | ("/readyz", None) => plain(StatusCode::OK, "ok"),
        ("/readyz", Some(reason)) => plain(StatusCode::SERVICE_UNAVAILABLE, reason),
        ("/metrics", _) => {
            let mut text = String::new();
            match prometheus_client::encoding::text::encode(&mut text, &gather(status)) {
                Ok(()) => reply(StatusCode::OK, OPEN_METRICS, text),
                Err(_) => plain(StatusCode::INTERNAL_SERVER_ERROR, "the metrics cannot be encoded"),
            }
        }
        _ => plain(StatusCode::NOT_FOUND, "there are /healthz, /readyz and /metrics"),
    }
}

fn gather(status: &Status) -> Registry {
    let mut registry = Registry::with_prefix("extguard");
    let (report, cut_off) = (status.report(), status.cut_off.load(Relaxed));
    // Before the first analysis there is no count, since zero would claim a healthy cluster.
    if let Some(report) = &report {
        describe(report, &mut registry);
    }
    if report.is_some() || cut_off {
        let gaps = report.map_or(0, |report| report.gaps().len()) + usize::from(cut_off);
        registry.register("gaps", "What cannot be read, plus 1 while the cluster is out of reach", gauge(gaps));
    }
    registry.register(
        "leader",
        "Whether this replica writes the Events",
        gauge(status.leading_since().is_some().into()),
    );
    let is_active = status.guard_active.load(Relaxed);
    registry.register("guard_active", "Whether the API server trusts this replica's guard", gauge(is_active.into()));
    registry.register("guard_decisions", "Deletions judged, without dry runs", status.decisions.clone());
    registry.register("analyses", "Analyses run", status.analyses.clone());
    registry.register("watch_events", "Changes received from watches", status.watch_events.clone());
    registry
}

fn describe(report: &Report, registry: &mut Registry) {
    let findings = Family::<[(&str, &str); 2], Gauge>::default();
    for rule in rules::all() {
        for severity in [Severity::Error, Severity::Warning, Severity::Info] {
            let found = report.findings.values().filter(|each| each.rule == rule.name && each.severity == severity);
            findings.get_or_create(&[("rule", rule.name), ("severity", severity.name())]).set(number(found.count()));
        }
    }
    registry.register("findings", "Findings of the last analysis", findings);
    describe_states(&report.tally, registry);

    let unreadable = Family::<[(&str, String); 1], Gauge>::default();
    // Other gaps name single objects, which is not for a port that asks no credentials.
    let is_resource = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"./-".contains(&byte));
    for gap in report.gaps() {
        let resource = if is_resource(&gap.resource) { gap.resource.as_str() } else { "other" };
        unreadable.get_or_create(&[("resource", resource.to_owned())]).inc();
    }
    registry.register("unreadable", "The gaps, by resource", unreadable);
    registry.register("registry_handlers", "Runtime-extension handlers in the registry", gauge(report.handlers));
    registry.register("objects", "Objects held", gauge(report.objects));
    registry.register("watched_kinds", "Kinds with a working watch", gauge(report.watched_kinds));
    let ended = ConstGauge::new(report.ended.as_second());
    registry.register("last_analysis_timestamp_seconds", "When the last analysis ended", ended);
}

fn describe_states(tally: &Tally, registry: &mut Registry) {
    let labels = |class: &Class| {
        let state = if class.is_latent { "latent" } else { "live" };
        [("rule", class.rule), ("severity", class.severity.name()), ("state", state)]
    };
    let by_state = Family::<[(&str, &str); 3], Gauge>::default();
    for rule in rules::all() {
        for severity in [Severity::Error, Severity::Warning, Severity::Info] {
            for is_latent in [false, true] {
                let class = Class { rule: rule.name, severity, is_latent };
                by_state.get_or_create(&labels(&class)).set(number(tally.by_class.get(&class).copied().unwrap_or(0)));
            }
        }
    }
    registry.register("state_findings", "Findings that hold something up now (live) or will (latent)", by_state);

    let by_namespace = Family::<Vec<(&str, String)>, Gauge>::default();
    for ((namespace, class), count) in &tally.by_namespace {
        // A reference in an object can name anything as its namespace, and the encoder escapes nothing.
        let namespace =
            if namespace.is_empty() || is_dns_label(namespace) { namespace.as_str() } else { OTHER_NAMESPACES };
        let mut all = vec![("namespace", namespace.to_owned())];
        all.extend(labels(class).map(|(name, value)| (name, value.to_owned())));
        by_namespace.get_or_create(&all).inc_by(number(*count));
    }
    registry.register("namespace_findings", "Findings with a cause or a victim in the namespace", by_namespace);
}

fn gauge(count: usize) -> ConstGauge {
    ConstGauge::new(number(count))
}

fn number(count: usize) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}
