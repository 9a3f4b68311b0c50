//! What the commands print and refuse. From files, a hand-over is printed and not made.

use super::*;

const FROM_FILES: &str = "-n shop -f cluster.json --complete";

#[test]
fn list_narrows_by_namespace_owner_and_conflict() {
    let files = Files::of(&[
        settings(&[helm_mark("b")]),
        deployed("a"),
        release("b", 1, "deployed", &["settings", "other"]),
        object("v1", "ConfigMap", "shop/other", &[helm_mark("b")]),
        object("v1", "ConfigMap", "shop/plain", &[]),
        object("v1", "ConfigMap", "mall/made", &[controller("example.com/v1", "Mall", "m")]),
        object("apps/v1", "ReplicaSet", "shop/web", &[helm_mark("b"), controller("apps/v1", "Deployment", "web")]),
    ]);
    let names =
        |flags: &str| files.run(&format!("owners list -f cluster.json -o name {flags}")).stdout.replace('\n', " ");
    assert_eq!(names("-A"), "configmap/made configmap/other configmap/settings ");
    assert_eq!(names("-n shop --all"), "configmap/other configmap/settings replicaset.apps/web ");
    assert_eq!(names("-l '!app.kubernetes.io/managed-by'"), "configmap/made ");
    assert_eq!(names("--conflicts"), "configmap/settings ");
    assert_eq!(names("--owner helm/shop/a"), "configmap/settings ");
    assert_eq!(names("--owner b"), "configmap/other configmap/settings ");
    assert_eq!(names("--owner Mall/m"), "configmap/made ");
    assert_eq!(names("--owner ClusterExtension/b"), "");
    let table = "NAME                 STATUS     OWNERS\nconfigmap/settings   conflict   helm/shop/a,helm/shop/b\n";
    assert_eq!(files.run("owners list -f cluster.json -n shop --conflicts").stdout, table);
}

#[test]
fn show_gives_the_evidence_of_every_claimant() {
    let files = Files::of(&[settings(&[helm_mark("b")]), release("a", 1, "failed", &["settings"]), deployed("b")]);
    files
        .run(&format!("owners show cm settings {FROM_FILES}"))
        .says(0, "secret/sh.helm.release.v1.a.v1 (shop), status failed")
        .says(0, "meta.helm.sh/release-name=b")
        .says(0, "uninstalling release a deletes it");
    files.run(&format!("owners show cm/none {FROM_FILES}")).says(2, "does not exist");
    files.run(&format!("owners show {FROM_FILES}")).says(2, "no terminal");
}

#[test]
fn claim_never_takes_an_owned_object() {
    let cases = [
        (vec![settings(&[olm_mark("gone")])], "owned by ClusterExtension gone, which no longer exists"),
        (vec![settings(&[]), deployed("a")], "owned by Helm release a (shop)"),
        (vec![settings(&[argo_mark("a")])], "owned by Argo CD Application a"),
        (vec![settings(&[controller("example.com/v1", "Shop", "s")])], "controlled by shop/s"),
    ];
    for (objects, refusal) in cases {
        Files::of(&objects)
            .run(&format!("owners claim cm/settings --to ClusterExtension/b {FROM_FILES}"))
            .says(1, refusal);
    }
    let claim = format!("owners claim cm/settings --to helm/a {FROM_FILES}");
    Files::of(&[settings(&[]), deployed("a")]).run(&claim).says(0, "kubectl patch");
    Files::of(&[settings(&[helm_mark("a")]), deployed("a")]).run(&claim).says(0, "Nothing to do");
}

#[test]
fn transfer_refuses_what_it_cannot_do_safely() {
    let transfer = |flags: &str| format!("owners transfer cm/settings --to ClusterExtension/b {FROM_FILES} {flags}");
    let listed = Files::of(&[settings(&[helm_mark("a")]), deployed("a")]);
    listed.run(&transfer("")).says(1, "Helm release a (shop) still lists");
    listed.run(&transfer("--force")).says(0, "ClusterExtension b does not exist");
    listed.run(&transfer("--force --from helm/other")).says(1, "not to helm/other");
    Files::of(&[settings(&[helm_mark("a")])]).run(&transfer("").replace("--complete", "")).says(1, "could not be read");
    Files::of(&[settings(&[argo_mark("a")])]).run(&transfer("--force")).says(1, "goes by its source");
    Files::of(&[settings(&[])]).run(&transfer("")).says(1, "owners claim");
}

#[test]
fn a_controller_reference_moves_to_the_new_owners_object_set() {
    let entry = || json!({"object": object("v1", "ConfigMap", "shop/other", &[])});
    let files = Files::of(&[
        settings(&[olm_mark("a"), olm_controller("ClusterObjectSet", "a-1")]),
        extension("a"),
        extension("b"),
        object_set("a-1", "a", "Archived", entry()),
        object_set("b-1", "b", "Active", entry()),
    ]);
    let run =
        files.run(&format!("owners transfer cm/settings --to ClusterExtension/b {FROM_FILES}")).says(0, "uid-b-1");
    assert!(!run.stdout.contains("meta.helm.sh/release-name: b"), "{run:#?}");
}

#[test]
fn a_recipient_that_cannot_be_is_bad_usage() {
    let files = Files::of(&[settings(&[]), flux("HelmRelease", "a", "", json!({}))]);
    for (to, complaint) in [
        ("Application/a", "the possible owners are"),
        ("a", "the possible owners are"),
        ("ClusterExtension/", "empty"),
        ("ClusterExtension/shop/a", "has no namespace"),
        ("'ClusterExtension/a b'", "cannot name an owner"),
        ("HelmRelease/a", "write helm/a"),
    ] {
        files.run(&format!("owners claim cm/settings --to {to} {FROM_FILES}")).says(2, complaint);
    }
}

#[test]
fn a_label_key_cannot_alter_the_policy() {
    let files = Files::of(&[]);
    for key in ["a'] || true || ['", "a\\", "a\"b", "a\nb", "", "/a", "a/b/c", "A.com/b", &"a".repeat(64)] {
        for flag in ["--label", "--label ok --kind-label"] {
            files
                .run(&format!("owners policy print {flag} {}", shlex::try_quote(key).unwrap()))
                .says(2, "not a label key");
        }
    }
    files.run("owners policy print --label example.com/owner").says(0, "labels[?'example.com/owner']");
    files.run("owners policy print --for helm").says(2, "no policy can guard");
    let own = files.run("owners policy print").stdout;
    assert_eq!(files.run(&format!("owners policy print --label {OLM}/owner-name")).stdout, own);
}
