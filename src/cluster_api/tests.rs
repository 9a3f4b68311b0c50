use std::collections::BTreeMap;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::{Config as Settings, TestCaseError, TestError, TestRunner};
use serde_json::{Value, json};

use super::*;
use crate::fixture;
use crate::model::{Depth, Labels, Object, Truth};

fn config(name: &str, uid: &str, rest: Value) -> Arc<Object> {
    let mut value = json!({
        "apiVersion": "runtime.cluster.x-k8s.io/v1beta2", "kind": "ExtensionConfig",
        "metadata": {"name": name, "uid": uid, "generation": 2},
        "spec": {"clientConfig": {"url": "https://hooks.example"}},
        "status": {"handlers": [{"name": format!("save.{name}"), "requestHook": {"hook": "BeforeClusterDelete"}}]},
    });
    json_patch::merge(&mut value, &rest);
    Arc::new(Object::from_json(&value, Depth::Whole).unwrap())
}

fn registry(configs: &[Arc<Object>]) -> Registry {
    let mut registry = Registry::default();
    registry.resync(configs);
    registry
}

#[test]
fn handlers_get_the_controllers_defaults_and_are_found_by_hook_and_name() {
    let stated = json!({"name": "p.b", "requestHook": {"hook": "GeneratePatches"}, "timeoutSeconds": 3, "failurePolicy": "Ignore"});
    let registry =
        registry(&[config("a", "1", json!({})), config("b", "2", json!({"status": {"handlers": [stated]}}))]);
    let terms = |name| registry.get(name).map(|each| (each.handler.timeout_seconds, each.handler.failure_policy));
    assert_eq!(terms("save.a"), Some((10, FailurePolicy::Fail)));
    assert_eq!(terms("p.b"), Some((3, FailurePolicy::Ignore)));
    assert_eq!(terms("save"), None);
    assert_eq!(registry.list("GeneratePatches").iter().map(|each| each.config.name()).collect::<Vec<_>>(), ["b"]);
}

#[test]
fn paused_and_undiscoverable_configs_stay_registered_and_a_broken_one_keeps_no_other_out() {
    let selector = json!({"matchExpressions": [{"key": "a", "operator": "Near"}]});
    let registry = registry(&[
        config("broken", "1", json!({"spec": {"namespaceSelector": selector}})),
        config("down", "2", json!({"status": {"conditions": [{"type": "Discovered", "status": "False"}]}})),
        config("leaving", "3", json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}})),
        config("paused", "4", json!({"metadata": {"annotations": {PAUSED: ""}}})),
    ]);
    let names: Vec<&str> = registry.handlers().map(|each| each.handler.name.as_str()).collect();
    assert_eq!(names, ["save.down", "save.paused"]);
}

#[test]
fn a_selector_needs_the_namespace_unless_it_is_empty() {
    let picky =
        Config::of(&config("a", "1", json!({"spec": {"namespaceSelector": {"matchLabels": {"tier": "gold"}}}})));
    let gold = Labels::from([("tier".into(), "gold".into())]);
    assert_eq!(
        [Some(&gold), Some(&Labels::new()), None].map(|labels| picky.selects(labels)),
        [Truth::True, Truth::False, Truth::Unknown]
    );
    assert_eq!(Config::of(&config("a", "1", json!({}))).selects(None), Truth::True);
}

#[test]
fn every_layout_of_conditions_is_read_and_the_standard_one_wins() {
    let one =
        |reason: &str| json!([{"type": "Discovered", "status": "False", "reason": reason, "observedGeneration": 1}]);
    for status in [
        json!({"conditions": one("wanted")}),
        json!({"conditions": one("legacy"), "v1beta2": {"conditions": one("wanted")}}),
        json!({"conditions": one("wanted"), "deprecated": {"v1beta1": {"conditions": one("legacy")}}}),
        json!({"deprecated": {"v1beta1": {"conditions": one("wanted")}}}),
    ] {
        let config = Config::of(&config("a", "1", json!({"status": status})));
        assert_eq!(config.discovered().map(|each| (each.reason.as_str(), each.outdated)), Some(("wanted", true)));
    }
}

#[test]
fn discovery_goes_where_the_controller_sends_it() {
    let path = "hooks.runtime.cluster.x-k8s.io/v1alpha1/discovery";
    for (client, expected) in [
        (json!({"url": "https://h:9/empty//x/?a=b"}), format!("https://h:9/empty/x/{path}?a=b&timeout=10s")),
        (json!({"service": {"name": "s", "namespace": "n"}}), format!("https://s.n.svc/{path}?timeout=10s")),
        (
            json!({"service": {"name": "s", "namespace": "n", "port": 9443, "path": "/a/../b/"}}),
            format!("https://s.n.svc:9443/b/{path}?timeout=10s"),
        ),
    ] {
        let config = Config::of(&config("a", "1", json!({"spec": {"clientConfig": client}})));
        assert_eq!(config.discovery_url().unwrap().as_str(), expected);
    }
    let secretive = config("a", "1", json!({"spec": {"clientConfig": {"url": "https://me:pw@h/x?token=t"}}}));
    assert_eq!(Config::of(&secretive).address(), "https://h/<omitted>");
}

#[test]
fn what_the_webhook_refuses_is_refused() {
    let service = |name: &str, port: i64, path: &str| json!({"url": null, "service": {"name": name, "namespace": "n", "port": port, "path": path}});
    let found =
        |client: Value| problems(&Config::of(&config("a", "1", json!({"spec": {"clientConfig": client}})))).join("; ");
    assert_eq!(found(service("s", 443, "/x")), "");
    for (client, expected) in [
        (json!({"url": null}), "either url or service"),
        (json!({"url": "http://h"}), "https is the only"),
        (json!({"service": {"name": "s", "namespace": "n"}}), "only one of"),
        (service("9s", 443, "/"), "name must be"),
        (service("s", 0, "/"), "port must be"),
        (service("s", 443, "x"), "must start with /"),
    ] {
        assert!(found(client.clone()).contains(expected), "{client}: {}", found(client.clone()));
    }
}

#[test]
fn the_controller_waits_for_every_config_unless_its_gate_is_off() {
    let waits = |gate: &str| {
        let snapshot = fixture::snapshot_of_whole_objects(&format!(
            "
apiVersion: apps/v1
kind: Deployment
metadata: {{name: capi-controller-manager, namespace: capi-system}}
spec: {{template: {{spec: {{containers: [{{args: [--watch-filter, blue, '--feature-gates=RuntimeSDK={gate}']}}]}}}}}}
---
apiVersion: runtime.cluster.x-k8s.io/v1alpha1
kind: ExtensionConfig
metadata: {{name: backup, annotations: {{cluster.x-k8s.io/paused: ''}}}}
spec: {{clientConfig: {{service: {{name: hooks, namespace: backup}}}}}}"
        ));
        fixture::analyse(&snapshot, |context| (warm_up_waits(context.view).len(), watch_filters(context.view)))
    };
    assert_eq!(waits("true"), (1, ["blue".to_owned()].into()));
    assert_eq!(waits("false").0, 0);
}

#[derive(Clone, Debug)]
enum Event {
    Applied(Arc<Object>),
    Deleted(Arc<Object>),
}

/// Writes to three names: a deletion, or a create or update that gives the config another handler.
fn history(writes: &[(u8, bool)]) -> (Vec<Event>, Vec<Arc<Object>>) {
    let (mut events, mut existing) = (Vec::new(), BTreeMap::<u8, Arc<Object>>::new());
    for (serial, (slot, deletes)) in writes.iter().enumerate() {
        if *deletes {
            events.extend(existing.remove(slot).map(Event::Deleted));
            continue;
        }
        let uid = existing.get(slot).map_or(format!("uid-{serial}"), |object| object.uid.to_string());
        let handler = json!({"name": format!("h{serial}.c{slot}"), "requestHook": {"hook": "BeforeClusterCreate"}});
        let object = config(&format!("c{slot}"), &uid, json!({"status": {"handlers": [handler]}}));
        existing.insert(*slot, object.clone());
        events.push(Event::Applied(object));
    }
    (events, existing.into_values().collect())
}

/// Delivers any sequence of a history's events, which drops, repeats and reorders them, and then calls `resync`.
fn converges(resync: fn(&mut Registry, &[Arc<Object>])) -> Result<(), TestError<impl std::fmt::Debug>> {
    let writes = prop::collection::vec((0..3u8, prop::bool::weighted(0.4)), 1..20);
    let deliveries = prop::collection::vec(any::<prop::sample::Index>(), 0..40);
    let mut runner = TestRunner::new(Settings { failure_persistence: None, ..Settings::default() });
    runner.run(&(writes, deliveries), |(writes, deliveries)| -> Result<(), TestCaseError> {
        let (events, existing) = history(&writes);
        let mut registry = Registry::default();
        for delivery in deliveries.iter().filter(|_| !events.is_empty()) {
            match delivery.get(&events) {
                Event::Applied(object) => registry.observe(object),
                Event::Deleted(object) => registry.forget(&object.uid),
            }
        }
        resync(&mut registry, &existing);
        let held: Vec<Value> =
            registry.handlers().map(|each| json!([each.config.object.uid, each.handler.name])).collect();
        let due: Vec<Value> =
            existing.iter().map(|each| json!([each.uid, each.json()["status"]["handlers"][0]["name"]])).collect();
        prop_assert_eq!(held, due);
        Ok(())
    })
}

#[test]
fn after_a_resync_the_registry_equals_the_configs_whatever_happened_to_the_events() {
    converges(|registry, existing| registry.resync(existing)).unwrap();
}

/// Its resync, like an informer's, only repeats an event for each config that exists.
#[test]
fn the_same_property_fails_for_a_registry_that_follows_only_events() {
    let outcome = converges(|registry, existing| existing.iter().for_each(|object| registry.observe(object)));
    assert!(matches!(outcome, Err(TestError::Fail(..))), "{outcome:?}");
}
