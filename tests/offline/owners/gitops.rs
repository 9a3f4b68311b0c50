//! Who really deletes and overwrites, and which release a rendered chart stands for.

use super::*;
use crate::fixtures::Fixture;

fn messages(fixture: &Fixture) -> Vec<String> {
    fixture.run("check -o json").column("findings", "message")
}

#[test]
fn only_the_application_whose_mark_it_bears_deletes_an_object() {
    let case = "cases/vendors/argo-only-the-marked-application-deletes";
    for name in [case, "captures/argo-shared-configmap"] {
        let [message] = messages(&Fixture::named(name)).try_into().unwrap();
        assert!(message.ends_with("a cascading deletion of Application/b can delete this object"), "{message}");
    }
    let spared = Fixture::named(case)
        .replacing("  annotations:\n", "  annotations:\n    argocd.argoproj.io/sync-options: Delete=false\n");
    assert!(messages(&spared)[0].ends_with("overwrites this object"));
}

#[test]
fn a_release_that_argo_cd_has_adopted_still_deletes_its_objects() {
    let files = Files::of(&[
        settings(&[helm_mark("a"), argo_mark("a")]),
        deployed("a"),
        application("a", "https://kubernetes.default.svc", "settings"),
    ]);
    assert!(files.check("")[0].starts_with("error ownership-conflict"));
    files.run("check -f cluster.json").says(1, "uninstalling release a deletes");
    // Without the data of its record, what the release lists is not known.
    let captured = Fixture::named("captures/argo-adopts-helm-release");
    assert_eq!(captured.run("owners show deploy/mig -n mig -o json").json()["verdict"], "unknown");
    assert_eq!(captured.run("check -o json").exits(0).column("gaps", "reason"), ["its data was left out"]);
}

#[test]
fn applications_may_share_a_crd_with_each_other_but_not_with_a_release() {
    let case = "cases/vendors/argo-shared-crd-is-no-conflict";
    assert_eq!(messages(&Fixture::named(case)), [""; 0]);
    let marks = "  uid: u4\n  annotations: {meta.helm.sh/release-name: a, meta.helm.sh/release-namespace: shop}\n";
    let shown = Fixture::named(case).replacing("  uid: u4\n", marks).run("owners show crd/widgets.example.com -o json");
    assert_eq!(shown.json()["verdict"], "conflict");
}

#[test]
fn what_flux_is_told_to_leave_alone_is_no_conflict() {
    let case = "cases/vendors/flux-reconcile-disabled";
    assert_eq!(messages(&Fixture::named(case)), [""; 0]);
    let opt_out = "}\n  annotations: {kustomize.toolkit.fluxcd.io/reconcile: disabled}";
    for (label, conflicts) in
        [("reconcile: Disabled", 0), ("ssa: ignore", 0), ("ssa: IfNotPresent", 0), ("ssa: Merge", 1)]
    {
        let labelled = Fixture::named(case).replacing(opt_out, &format!(", kustomize.toolkit.fluxcd.io/{label}}}"));
        assert_eq!(messages(&labelled).len(), conflicts, "{label}");
    }
}

/// Release `shop/mq` has a cluster-scoped object. The chart renders that, and an account in `namespace`.
fn second_install(instance: &str, namespace: &str) -> Files {
    let class = |parts: &[Value]| object("scheduling.k8s.io/v1", "PriorityClass", "critical", parts);
    let instance_of = |name: &str| labels(json!({"app.kubernetes.io/instance": name}));
    let account = object("v1", "ServiceAccount", &format!("{namespace}/mq"), &[instance_of(instance)]);
    let files = Files::of(&[class(&[helm_mark("mq"), instance_of("mq")])]);
    files.write(
        "chart.json",
        json!({"apiVersion": "v1", "kind": "List", "items": [class(&[instance_of(instance)]), account]}),
    );
    files
}

#[test]
fn a_release_is_a_name_and_a_namespace() {
    for (instance, namespace, flags, severity) in [
        ("mq", "two", "", "error"),
        ("other", "two", "", "error"),
        ("other", "two", "-n two", "error"),
        ("mq", "default", "", "warning"),
        ("mq", "shop", "", ""),
        ("mq", "shop", "--release two/mq", "error"),
        ("mq", "shop", "--release mq -n two", "error"),
        ("other", "two", "--release shop/mq", ""),
        ("other", "two", "--release mq -n shop", ""),
    ] {
        let found = second_install(instance, namespace).check(&format!("--with chart.json {flags}"));
        let severities: String = found.iter().filter_map(|line| line.split(' ').next()).collect();
        assert_eq!(severities, severity, "{instance} {namespace} {flags}: {found:?}");
    }
}

#[test]
fn a_release_that_installs_into_another_namespace_is_upgraded_there() {
    let account = |parts: &[Value]| object("v1", "ServiceAccount", "two/mq", parts);
    let instance = labels(json!({"app.kubernetes.io/instance": "mq"}));
    let files = Files::of(&[account(&[helm_mark("mq"), instance.clone()])]);
    assert_eq!(files.write("chart.json", account(&[instance])).check("--with chart.json"), [""; 0]);
}

#[test]
fn a_release_needs_manifests_and_a_proper_name() {
    let files = second_install("mq", "two");
    files.run("check -f cluster.json --release mq").says(2, "--with");
    for name in ["''", "/mq", "two/", "a/b/c", "Two/mq"] {
        files.run(&format!("check -f cluster.json --with chart.json --release {name}")).says(2, "NAMESPACE/NAME");
    }
}
