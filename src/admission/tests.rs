use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::json;

use super::cel::{Expression, Memo, Scope, Verdict};
use super::*;
use crate::fixture;
use crate::model::{OMITTED, kinds};

fn verdict(source: &str) -> Verdict {
    let object = json!({
        "metadata": {"labels": {"app": "web"}, "annotations": {"hidden": OMITTED, "city": "Zürich"}},
        "spec": {"replicas": 3, "containers": [{"image": "a.example/web", "env": OMITTED}]},
    });
    let request = json!({"userInfo": OMITTED});
    let scope = Scope::new(Rc::default(), [("object", object), ("oldObject", json!(null)), ("request", request)]);
    let none = BTreeMap::new();
    let variables =
        BTreeMap::from([("app".to_owned(), Expression::parse("object.metadata.?labels[?'app'].orValue('')", &none))]);
    Expression::parse(source, &variables).evaluate(&scope)
}

#[test]
fn conditions_on_what_is_held_are_decided() {
    for source in [
        "object.metadata.labels['app'] == 'web'",
        "'hidden' in object.metadata.annotations",
        "object.spec.replicas + 1 > 3",
        "object.spec.containers.exists(c, c.image.startsWith('a.example/'))",
        "!has(object.spec.hostNetwork)",
        "oldObject == null && object != null",
        "variables.app == 'web'",
        "object.metadata.?ownerReferences[?0].kind.orValue('none') == 'none'",
        "object.?metadata.labels.app.orValue('') == 'web' && has(object.?metadata.labels)",
        "object.metadata.labels.all(key, key.matches('^a')) && object.metadata.labels.app in ['db', 'web']",
        "object.spec.containers[0].image.split('/')[0].lowerAscii().endsWith('.example')",
        "object.metadata.?labels[?'none'].orValue('') == ''",
        "authorizer.group('').resource('pods').check('get').allowed() || size(object.spec.containers) == 1",
    ] {
        assert_eq!(verdict(source), Verdict::True, "{source}");
    }
    assert_eq!(verdict("object.metadata.labels.none == 'x' && false"), Verdict::False);
}

#[test]
fn conditions_on_what_is_not_held_are_unknown() {
    for source in [
        "object.metadata.annotations['hidden'] == 'x'",
        "object.spec.containers.exists(c, c.env.exists(e, e.name == 'A'))",
        "request.userInfo.username != 'someone'",
        "authorizer.group('').resource('pods').check('get').allowed()",
        "oldObject.?metadata.name.orValue('') == 'x'",
        "has(oldObject.metadata)",
        "object.spec.priority > 0",
        "Thing{a: 1}.a == 1",
        "not an expression ((",
        &format!("{}true{}", "(".repeat(5000), ")".repeat(5000)),
        &format!("1{} > 0", "+1".repeat(5000)),
    ] {
        assert_eq!(verdict(source), Verdict::Unknown, "{source:.80}");
    }
}

#[test]
fn what_the_crate_answers_differently_from_the_server_is_unknown() {
    for source in [
        "size(object.metadata.annotations.city) == 6",
        r"object.metadata.annotations.city.matches('^\\w+$')",
        r"'٣'.matches('^\\d$')",
        "'&'.matches('[a&&b]')",
        "size('abc'.split('')) == 3",
        "url('https://a.example:443/').getHost() == 'a.example:443'",
        "url('https://a.example').getEscapedPath() == ''",
    ] {
        assert_eq!(verdict(source), Verdict::Unknown, "{source}");
    }
    for source in ["object.metadata.annotations.city.startsWith('Zü')", "size(object.metadata.annotations) == 2"] {
        assert_eq!(verdict(source), Verdict::True, "{source}");
    }
}

#[test]
fn a_remembered_verdict_is_not_given_to_an_object_that_differs_in_what_is_read() {
    let memo: Rc<Memo> = Rc::default();
    let verdicts = |source: &str, specs: [serde_json::Value; 2]| {
        let expression = memo.parse(&source.into());
        specs.map(|spec| expression.evaluate(&Scope::new(Rc::clone(&memo), [("object", json!({"spec": spec}))])))
    };
    for (source, holds, fails) in [
        ("'a' in object.spec", json!({"a": 1}), json!({"b": 1})),
        ("'a' in object.spec", json!(["a"]), json!(["b"])),
        ("size(object.spec) == 1", json!("a"), json!("ab")),
        ("size(object.spec) == 1", json!([1]), json!([1, 2])),
        ("object.spec[1].a == 1", json!([{"a": 0}, {"a": 1}]), json!([{"a": 1}, {"a": 0}])),
        ("object.spec.all(key, object.spec[key] == 1)", json!({"a": 1}), json!({"a": 2})),
        ("object.spec.exists(key, key.matches('^a'))", json!({"a": 1}), json!({"b": 1})),
        ("object.spec.filter(c, c.a == 1)[0].b == 1", json!([{"a": 1, "b": 1}]), json!([{"a": 1, "b": 2}])),
        ("object.spec.?a.orValue(null) == 'x'", json!({"a": "x"}), json!({"a": "y"})),
        ("object.spec.a != null", json!({"a": "x"}), json!({"a": null})),
    ] {
        assert_eq!(verdicts(source, [holds, fails]), [Verdict::True, Verdict::False], "{source}");
    }
    let partly_known = [json!({}), open_ended(json!({}))];
    assert_eq!(verdicts("has(object.spec.a)", partly_known), [Verdict::False, Verdict::Unknown]);
}

#[test]
fn a_label_that_is_not_there_is_an_error_as_on_the_server() {
    assert_eq!(verdict("object.metadata.labels['none'] == 'x'"), Verdict::Error);
    assert_eq!(verdict("oldObject.metadata.name == 'x'"), Verdict::Error);
    assert_eq!(verdict("request.subResource != 'status'"), Verdict::Error);
}

#[test]
fn rules_match_subresources_scopes_and_equivalent_versions() {
    let intercepts = |fields: &str, policy: &str, subresource: &'static str| {
        let snapshot = fixture::snapshot(&format!(
            "{{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {{name: a, namespace: a}}}}\n---\n\
             {{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {{name: w}},
               webhooks: [{{name: w, matchPolicy: {policy}, rules: [{{operations: [UPDATE], apiGroups: ['*'], {fields}}}]}}]}}"
        ));
        let object = snapshot.objects().find(|each| !each.id.is(&kinds::VALIDATING_WEBHOOKS)).unwrap();
        let request = Request::update(object, object, User::Unknown).through(subresource);
        fixture::analyse(&snapshot, |cx| !Webhooks::of(cx.view).intercepting(cx.view, &request, |_| true).is_empty())
    };
    for (resources, itself, status) in [
        ("*", true, false),
        ("*/*", true, true),
        ("*/status", false, true),
        ("horizontalpodautoscalers/*", true, true),
        ("pods/*", false, false),
    ] {
        let fields = format!("apiVersions: ['*'], resources: ['{resources}']");
        assert_eq!(
            (intercepts(&fields, "Exact", ""), intercepts(&fields, "Exact", "status")),
            (itself, status),
            "{resources}"
        );
    }
    assert!(intercepts("apiVersions: [v1], resources: ['*']", "Equivalent", ""));
    assert!(!intercepts("apiVersions: [v1], resources: ['*']", "Exact", ""));
    assert!(!intercepts("apiVersions: ['*'], resources: ['*'], scope: Cluster", "Exact", ""));
}
