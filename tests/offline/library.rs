//! The public face, called as another crate would call it.

use std::collections::BTreeMap;
use std::time::Duration;

use extguard::{
    ClusterState, Dependents, Error, ExtensionRegistry, Extent, FailurePolicy, ObjectRef, Question, Reader, Refusal,
    Verdict,
};
use futures::FutureExt;
use k8s_openapi::api::core::v1::ConfigMap;
use serde_json::{Value, json};

use crate::fixtures::Fixture;
use crate::program::{items, repository, text};

/// A question about files or objects is answered without a runtime, and its future can move between threads.
fn answer<T>(question: impl Future<Output = T> + Send) -> T {
    question.now_or_never().expect("nothing is fetched")
}

fn object(api_version: &str, kind: &str, metadata: Value, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
}

/// A pod, the claim that it uses, and a claim that nothing uses.
fn store(extent: Extent) -> ClusterState {
    let claim = |name: &str| {
        let metadata = json!({"name": name, "namespace": "shop", "finalizers": ["kubernetes.io/pvc-protection"]});
        object("v1", "PersistentVolumeClaim", metadata, json!({}))
    };
    let pod = json!({"nodeName": "one", "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "used"}}]});
    let objects = [
        object("v1", "Namespace", json!({"name": "shop"}), json!({})),
        object("v1", "Pod", json!({"name": "db", "namespace": "shop"}), pod),
        claim("used"),
        claim("spare"),
    ];
    Reader::new().unwrap().read_objects(objects, extent).unwrap()
}

fn in_shop(kind: &str, name: &str) -> ObjectRef {
    ObjectRef::new("", kind, "shop", name)
}

#[test]
fn the_library_and_the_command_line_give_the_same_answers() {
    let demo = repository().join("src/source/demo.json");
    let mut cluster = Reader::new().unwrap().read_files([demo], Extent::Partial).unwrap();
    let report = answer(cluster.check());
    let printed = Fixture::named("demo").run("check -o json").exits(1).json();
    let found: Vec<_> = report.findings.iter().map(|each| (&*each.id, &*each.rule, each.affected.len())).collect();
    let due = items(&printed["findings"]).iter();
    let due: Vec<_> =
        due.map(|each| (text(&each["id"]), text(&each["rule"]), items(&each["affected"]).len())).collect();
    assert_eq!(found, due);
    assert_eq!(report.gaps, []);

    let why = answer(cluster.explain(&ObjectRef::new("core.gardener.cloud", "BackupBucket", "", "backups"))).unwrap();
    let printed = Fixture::named("demo").run("why backupbucket/backups -o json").exits(1).json();
    assert_eq!((why.question, why.verdict), (Question::Deletion, Verdict::Stuck));
    assert_eq!((why.chain.len(), why.causes.len()), (items(&printed["chain"]).len(), items(&printed["causes"]).len()));
}

#[test]
fn a_dependent_is_an_obstacle_and_goes_first_only_if_it_is_included() {
    let mut cluster = store(Extent::Complete);
    let (claim, pod) = (in_shop("PersistentVolumeClaim", "used"), in_shop("Pod", "db"));
    let obstacles = answer(cluster.obstacles(&claim)).unwrap();
    assert_eq!(obstacles.dependents.iter().map(|each| &each.object).collect::<Vec<_>>(), [&pod]);
    assert!(!obstacles.is_clear());
    assert!(answer(cluster.obstacles(&in_shop("PersistentVolumeClaim", "spare"))).unwrap().is_clear());

    let named = [claim.clone(), in_shop("ConfigMap", "gone-already")];
    assert_eq!(answer(cluster.order_teardown(&named, Dependents::Refuse)).unwrap().waves, Err(Refusal::BeyondRequest));
    let teardown = answer(cluster.order_teardown(&named, Dependents::Include)).unwrap();
    assert_eq!(teardown.absent, named[1..]);
    let waves = teardown.waves.unwrap();
    assert_eq!(waves.into_iter().map(|wave| wave.delete).collect::<Vec<_>>(), [[pod], [claim]]);
}

#[test]
fn what_was_not_seen_is_neither_clear_nor_absent() {
    let (spare, other) = (in_shop("PersistentVolumeClaim", "spare"), in_shop("ConfigMap", "other"));
    let mut part = store(Extent::Partial);
    assert!(!answer(part.obstacles(&spare)).unwrap().is_clear());
    assert_eq!(answer(part.explain(&spare)).unwrap().verdict, Verdict::Unknown);
    assert_eq!(answer(part.check()).gaps.len(), 1);
    let not_seen = Error::NotSeen(other.clone().into());
    assert_eq!(answer(part.obstacles(&other)).unwrap_err(), not_seen);
    assert_eq!(answer(part.order_teardown(std::slice::from_ref(&other), Dependents::Refuse)).unwrap_err(), not_seen);

    let mut whole = store(Extent::Complete);
    assert_eq!(answer(whole.explain(&spare)).unwrap().verdict, Verdict::Free);
    assert_eq!(answer(whole.explain(&other)).unwrap_err(), Error::NotFound(other.into()));
}

#[test]
fn typed_objects_are_read_and_named_and_bad_input_is_an_error() {
    let reader = Reader::new().unwrap().timeout(Duration::MAX).stuck_after(Duration::MAX);
    let mut typed = ConfigMap::default();
    (typed.metadata.namespace, typed.metadata.name) = (Some("shop".into()), Some("prices".into()));
    let mut cluster = reader.read_objects([&typed], Extent::Complete).unwrap();
    assert!(answer(cluster.obstacles(&ObjectRef::of(&typed, &()))).unwrap().is_clear());
    assert_eq!(answer(reader.read_objects([&typed; 0], Extent::Complete).unwrap().check()).findings, []);

    for bad in [json!({"apiVersion": "v1", "kind": "ConfigMap"}), json!({"metadata": {"name": "a"}}), json!(7)] {
        let error = reader.read_objects([json!(typed), bad], Extent::Partial).unwrap_err();
        assert!(matches!(&error, Error::InvalidInput(text) if text.starts_with("objects:2:")), "{error:?}");
    }
    for path in ["absent.yaml", "-"] {
        assert!(matches!(reader.read_files([path], Extent::Partial), Err(Error::InvalidInput(_))));
    }
    assert!(
        matches!(Reader::with_packs([("mine", "kind: Pod")]), Err(Error::InvalidPack(text)) if text.starts_with("mine"))
    );
}

#[tokio::test]
async fn a_server_that_refuses_or_hangs_gives_a_typed_error() {
    let reader = Reader::new().unwrap().timeout(Duration::from_millis(300));
    let answering = |status: Option<u16>| {
        let service = tower::service_fn(move |_: http::Request<kube::client::Body>| async move {
            let Some(status) = status else { return std::future::pending().await };
            let body = json!({"kind": "Status", "code": status}).to_string();
            http::Response::builder().status(status).body(kube::client::Body::from(body.into_bytes()))
        });
        kube::Client::new(service, "default")
    };
    let patient = reader.clone().timeout(Duration::from_secs(60));
    assert_eq!(patient.read_cluster(answering(Some(401))).await.unwrap_err(), Error::Unauthorized);
    assert!(matches!(reader.read_cluster(answering(None)).await, Err(Error::Unreachable(_))));
}

#[test]
fn the_registry_answers_by_name_and_by_namespace_and_survives_bad_input() {
    let config = |name: &str, spec: Value| {
        let handler = json!({"name": format!("gate.{name}"), "requestHook": {"hook": "BeforeClusterDelete"}});
        let mut config = object("runtime.cluster.x-k8s.io/v1alpha1", "ExtensionConfig", json!({"name": name}), spec);
        config["status"] = json!({"handlers": [handler]});
        config
    };
    let gold = config("gold", json!({"namespaceSelector": {"matchLabels": {"tier": "gold"}}}));
    let everywhere = config("all", json!({"settings": {"token": "hunter2"}}));
    let mut registry = ExtensionRegistry::new();
    assert_eq!(registry.resync([&gold, &everywhere]).unwrap().added, ["gate.all", "gate.gold"]);
    assert!(!format!("{registry:?}").contains("hunter2"));

    let handler = registry.handler("gate.gold").unwrap();
    assert_eq!(
        (&*handler.config, handler.timeout.as_secs(), handler.failure_policy),
        ("gold", 10, FailurePolicy::Fail)
    );
    for (hook, tier, called) in
        [("BeforeClusterDelete", "gold", 2), ("BeforeClusterDelete", "tin", 1), ("BeforeClusterCreate", "gold", 0)]
    {
        assert_eq!(registry.handlers_for(hook, &BTreeMap::from([("tier".into(), tier.into())])).len(), called);
    }

    let pod = object("v1", "Pod", json!({"name": "a"}), json!({}));
    assert!(matches!(registry.resync([&gold, &pod]), Err(Error::InvalidInput(_))));
    assert_eq!(registry.handlers().len(), 2);
    assert_eq!(registry.resync([&gold]).unwrap().removed, ["gate.all"]);
}
