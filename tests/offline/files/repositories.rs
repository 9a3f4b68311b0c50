//! Folders as repositories have them: with kustomizations, templates, settings and mistakes.

use super::{Folder, GATE, config_map, names};
use crate::program::Run;

const PATCH: &str = "apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: gate, annotations: {cert-manager.io/inject-ca-from: gate/gate}}
";

fn gaps(run: &Run) -> Vec<String> {
    run.column("gaps", "resource")
}

#[test]
fn a_patch_never_replaces_its_base() {
    for kustomization in ["patches: [{path: patch.yaml}]", "patchesStrategicMerge: [./patch.yaml]"] {
        let kustomization = format!("resources: [base.yaml]\n{kustomization}\n");
        let folder = Folder::with(&[
            ("app/base.yaml", GATE),
            ("app/patch.yaml", PATCH),
            ("app/kustomization.yaml", &kustomization),
        ]);
        let run = folder.run("check -f app -o json").exits(1).notes("kubectl extguard check -k app");
        assert_eq!(run.column("findings", "rule"), ["cold-start-cycle"]);
        assert_eq!(gaps(&run), ["app/kustomization.yaml"]);
    }
}

#[test]
fn a_kustomization_is_a_gap_exactly_where_its_build_would_differ() {
    let cases = [
        ("resources: [a.yaml]", 0),
        ("apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources: [./a.yaml]\npatches: []", 0),
        ("resources: [a.yaml]\nnamespace: shop", 3),
        ("resources: [a.yaml, ../base]", 3),
        ("resources: [a.yaml, 'https://example.com/install.yaml']", 3),
        ("resources: []", 3),
        ("resources: [a.yaml", 3),
    ];
    for (kustomization, status) in cases {
        let folder = Folder::with(&[("app/a.yaml", config_map("a")), ("app/kustomization.yml", kustomization.into())]);
        eprintln!("{kustomization}");
        folder.run("check -f app").exits(status);
    }
}

#[test]
fn the_gaps_name_the_overlays_and_outlast_a_snapshot() {
    let folder = Folder::with(&[
        ("r/base/a.yaml", config_map("a").as_str()),
        ("r/base/kustomization.yaml", "resources: [a.yaml]\nnamespace: shop\n"),
        ("r/prod/kustomization.yaml", "resources: [../base]\n"),
        ("r/test/Kustomization", "resources: [../base]\n"),
    ]);
    assert_eq!(
        gaps(&folder.run("check -R -f r -o json").exits(3)),
        ["r/prod/kustomization.yaml", "r/test/Kustomization"]
    );
    folder.run("snapshot -R -f r saved.json").exits(0);
    folder.run("check -f saved.json").exits(3);
    folder.run("check -R -f r --allow-gaps=r/prod/*").exits(3);
    folder.run("check -R -f r --allow-gaps=r/prod/*,r/test/Kustomization").exits(0);
    folder.run("check -f r/prod").exits(2).notes("check -k r/prod");
    folder.run("check -f r/prod/kustomization.yaml").exits(2).notes("check -k r/prod");
    folder.run("delete -f r/base --demo").exits(2).notes("cannot tell what to delete");
    folder.run("check --demo -R --with r -o json").exits(1).notes("check -k r/prod");
}

#[test]
fn a_flux_kustomization_is_an_object_whatever_its_file_is_called() {
    let object = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: a, namespace: b}\n";
    assert_eq!(names(&Folder::with(&[("r/kustomization.yaml", object)]).read("-f r")), ["Kustomization b/a"]);
}

#[test]
fn one_odd_file_is_skipped_or_a_gap_and_the_rest_is_checked() {
    let template = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  namespace: {{ .Release.Namespace }}\n";
    let two_ways = format!("{{{{- if .Values.a }}}}\n{}{{{{- else }}}}\n{}", config_map("a"), config_map("b"));
    let half_templated = format!("{}---\n{template}", config_map("b"));
    let cases = [
        (".vscode/settings.json", "{\n  \"a\": {\n    // a comment\n    \"b\": 1\n  }\n}\n", false),
        ("app/templates/map.yaml", template, false),
        ("app/templates/either.yaml", &two_ways, false),
        ("map.yaml", template, false),
        ("metrics.yaml", "kind: CustomResourceStateMetrics\nspec: {resources: []}\n", false),
        ("playbook.yaml", "- hosts: all\n", false),
        ("mesh.yaml", "apiVersion: install.istio.io/v1alpha1\nkind: IstioOperator\nspec: {profile: default}\n", true),
        ("set.json", r#"{"apiVersion": "extensions/v1beta1", "kind": "ReplicaSet", "metadata": {"name": "a"}}"#, true),
        ("typo.yaml", "apiVersion: v1\nKind: ConfigMap\nmetadata: {name: a}\n", true),
        ("cut.json", r#"{"apiVersion": "v1", "items": [{"#, true),
        ("half.yaml", &half_templated, true),
    ];
    for (file, content, is_gap) in cases {
        let path = format!("r/{file}");
        let folder = Folder::with(&[("r/gate.yaml", GATE), (&path, content)]);
        let run = folder.run("check -R -f r -o json").exits(1).notes(&path);
        assert_eq!(gaps(&run), Vec::from_iter(is_gap.then_some(path.clone())), "{file}");
        folder.run(&format!("check -f {path}")).exits(2);
    }
}

#[test]
fn what_a_broken_file_may_hold_is_not_called_missing() {
    let webhook = GATE.rsplit("---\n").next().unwrap();
    let folder = Folder::with(&[("r/webhook.yaml", webhook)]);
    folder.run("check -f r --complete").exits(1);
    folder.write("r/backend.yaml", GATE.split("---\n").next().unwrap().replace("spec:\n", "spec: [\n"));
    folder.run("check -f r --complete").exits(3).notes("--complete does not count");
}

#[test]
fn patterns_and_gitignore_leave_files_out() {
    let folder = Folder::with(&[
        ("r/.git/HEAD.yaml", config_map("git")),
        ("r/.gitignore", "out/*\n*.local.yaml\n".into()),
        // It is above the root of the repository.
        (".gitignore", "*\n".into()),
        ("r/apps/a.yaml", config_map("a")),
        ("r/apps/b.local.yaml", config_map("b")),
        ("r/apps/tests/c.yaml", config_map("c")),
        ("r/out/d.yaml", config_map("d")),
    ]);
    let read = |args: &str| names(&folder.read(args)).concat().replace("ConfigMap default/", "");
    assert_eq!(read("-R -f r"), "ac");
    assert_eq!(read("-R -f r/apps"), "ac");
    assert_eq!(read("-f r/out -f r/apps/b.local.yaml"), "bd");
    for pattern in ["tests", "tests/", "./r/apps/tests", "apps/*/c.yaml", "'**/tests/**'", "'[c-d].yaml'"] {
        assert_eq!(read(&format!("-R -f r --exclude {pattern}")), "a", "{pattern}");
    }
    folder.run("check -R -f r").exits(0).notes("r/apps/b.local.yaml and r/out/d.yaml");
    folder.run("check -f r/apps").exits(0).notes("need -R: r/apps/tests");
    folder.run("check -f r --exclude [").exits(2).notes("--exclude [");
}

#[test]
fn different_objects_of_one_name_and_unseen_charts_are_noted() {
    let release = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: gate, namespace: a}\n";
    let folder = Folder::with(&[("r/1.yaml", config_map("a")), ("r/2.yaml", config_map("a"))]);
    assert_eq!(folder.run("check -f r -o json").exits(0).stderr, "");
    folder.write("r/2.yaml", config_map("a") + "data: {b: c}\n");
    folder.write("r/3.yaml", release);
    folder.run("check -f r").exits(0).notes("in r/2.yaml:1 over r/1.yaml:1").notes("1 HelmRelease (gate)");
}

/// What the real one builds is tested with the control plane's tools.
#[cfg(unix)]
#[test]
fn only_k_runs_kubectl_and_a_build_that_hangs_or_fails_is_an_error() {
    use std::os::unix::fs::PermissionsExt;

    let folder = Folder::with(&[("r/a.yaml", config_map("a")), ("r/kustomization.yaml", "resources: [a.yaml]".into())]);
    let with_kubectl = |script: &str, args: &str| {
        folder.write("bin/kubectl", format!("#!/bin/sh\n: > ran\n{script}\n"));
        std::fs::set_permissions(folder.path("bin/kubectl"), std::fs::Permissions::from_mode(0o755)).unwrap();
        Run::of(folder.command().env("PATH", folder.path("bin")).args(args.split(' ')))
    };
    with_kubectl("", "check -R -f r").exits(0);
    assert!(!folder.path("ran").exists());
    with_kubectl("exec /bin/sleep 600", "check -k r --timeout 200ms").exits(2).notes("did not finish within 200ms");
    let failed =
        with_kubectl("echo 'error: bad patch `hunter2`' >&2; exit 1", "check -k r").exits(2).notes("bad patch");
    assert!(!failed.stderr.contains("hunter2"), "{failed:?}");
    with_kubectl("", "check -k bin").exits(2).notes("not a folder with a kustomization.yaml");
    Run::of(folder.command().env("PATH", "").args(["check", "-k", "r"])).exits(2).notes("cannot be started");
}
