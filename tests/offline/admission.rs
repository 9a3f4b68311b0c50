//! Policies that cannot find their parameter.

use crate::fixtures::Fixture;

fn severities(fixture: &Fixture) -> Vec<String> {
    fixture.run("check -o json --rule policy-parameter-missing").column("findings", "severity")
}

#[test]
fn a_mutating_policy_without_its_parameter_refuses_creations_and_no_deletion() {
    let case = || Fixture::named("cases/foresight/mutating-policy-parameter-missing");
    assert_eq!(severities(&case()), ["error"]);
    case().run("why deployment/web -n mapped --question start").says(1, "add-team");
    assert!(severities(&case().replacing("Action: Deny", "Action: Allow")).is_empty());
    let on_all = case()
        .replacing("[CREATE], resources: [pods]", "['*'], resources: [services]")
        .replacing("# stage", "{apiVersion: v1, kind: Service, metadata: {name: old, namespace: mapped}}\n---");
    assert_eq!(on_all.run("why service/old -n mapped --question deletion -o json").json()["verdict"], "free");
}

#[test]
fn a_parameter_at_a_version_that_is_not_served_is_missing() {
    let case = || Fixture::named("cases/foresight/policy-parameter-version-not-served");
    case().run("check").says(1, "not served at v1alpha1");
    assert_eq!(severities(&case().replacing("Action: Deny", "Action: Allow")), ["error"]);
    assert!(severities(&case().replacing("example.com/v1alpha1", "example.com/v1")).is_empty());
    // Without the definition, the version that one object is written in says nothing of the others.
    assert!(severities(&case().replacing("kind: CustomResourceDefinition", "kind: Other")).is_empty());
}

#[test]
fn a_parameter_of_each_namespace_refuses_objects_that_have_none() {
    let case = || Fixture::named("cases/foresight/policy-namespaced-parameter-on-cluster-object");
    assert_eq!(severities(&case()), ["error"]);
    assert_eq!(case().run("why clusterrole/victim -o json").json()["verdict"], "stuck");
    assert_eq!(severities(&case().replacing("victim, labels: {checked: \"yes\"}", "victim")), ["warning"]);
    for (from, to) in [
        ("resources: [\"*\"]", "resources: [\"*\"], scope: Namespaced"),
        ("resources: [\"*\"]", "resources: [namespaces]"),
        ("name: rules,", "name: rules, namespace: pernamespace,"),
    ] {
        assert!(severities(&case().replacing(from, to)).is_empty(), "{to}");
    }
}
