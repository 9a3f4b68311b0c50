//! What the deletions of Argo CD's and Flux's objects wait for.

use super::*;

const APP_OF_APPS: &str = "argo-app-of-apps-deletes-its-project";
const PROJECT_MARK: &str = "    argocd.argoproj.io/tracking-id: root:argoproj.io/AppProject:argocd/team\n";

fn waves_of_root(fixture: &Fixture) -> Vec<Vec<String>> {
    let plan = fixture.run("delete application/root -n argocd -o json").exits(0).json();
    plan["waves"].as_array().unwrap().iter().map(names).collect()
}

#[test]
fn sync_waves_that_put_the_project_first_make_it_go_last() {
    let in_wave = |wave: &str| {
        let annotation = format!("{PROJECT_MARK}    argocd.argoproj.io/sync-wave: '{wave}'\n");
        vendor(APP_OF_APPS).replacing(PROJECT_MARK, &annotation)
    };
    assert_eq!(in_wave("-1").why("application/root -n argocd"), ["free"]);
    assert_eq!(waves_of_root(&in_wave("-1")).len(), 1);
    for wave in ["0", "1", "early"] {
        assert_eq!(in_wave(wave).why("application/root -n argocd")[0], "unknown");
        assert_eq!(waves_of_root(&in_wave(wave))[0], ["application/child"]);
    }
}

#[test]
fn where_the_child_would_be_made_again_its_project_gets_the_finalizer() {
    let healing = vendor(APP_OF_APPS)
        .replacing("  project: default\n", "  project: default\n  syncPolicy: {automated: {selfHeal: true}}\n");
    let script = healing.run("delete application/root -n argocd").exits(0);
    let commands: Vec<&str> = script.stdout.lines().filter(|line| line.starts_with("kubectl")).collect();
    assert!(commands[0].contains("patch appproject") && commands[0].contains("resources-finalizer"), "{commands:?}");
    assert!(commands[1].starts_with("kubectl delete") && commands[1].contains("root"), "{commands:?}");
    assert_eq!(waves_of_root(&healing).len(), 1);
    assert!(!format!("{}{}", script.stdout, script.stderr).contains("in any order"), "{script:?}");
}

#[test]
fn a_cascade_takes_what_is_marked_and_no_longer_listed() {
    let listed = "  - group: argoproj.io\n    kind: AppProject\n    namespace: argocd\n    name: team\n";
    let fixture = vendor(APP_OF_APPS).replacing(listed, &format!("{listed}    requiresPruning: true\n"));
    assert_eq!(waves_of_root(&fixture)[0], ["application/child"]);
}

#[test]
fn the_captured_child_lacks_its_project_and_holds_its_root() {
    let report = Fixture::named("captures/argo-app-of-apps-stuck").run("check -o json").exits(1).json();
    let [finding] = report["findings"].as_array().unwrap().as_slice() else { panic!("{report:#}") };
    assert_eq!(finding["rule"], "finalizer-orphaned");
    assert_eq!(names(&finding["objects"]), ["application/child", "appproject/team"]);
    assert_eq!(names(&finding["affected"]), ["application/root"]);
}

#[test]
fn every_finalizer_of_an_application_is_its_controllers_and_needs_the_project() {
    let fixture = vendor("argo-deletion-gaps");
    assert_eq!(fixture.why("application/by-name -n argocd"), ["stuck", "configmap/held"]);
    assert_eq!(fixture.why("application/no-project -n argocd"), ["stuck", "application/no-project", "appproject/gone"]);
    let hooked = fixture.why("application/hooked -n argocd");
    assert_eq!(hooked, ["waiting", "application/hooked", "statefulset/argocd-application-controller"]);
}

#[test]
fn an_application_waits_only_for_what_bears_its_mark() {
    let (fixture, named) = (vendor("argo-held-applications"), "application/named -n argocd");
    assert_eq!(fixture.why(named), ["stuck", "configmap/held"]);
    assert_eq!(fixture.replacing("tracking-id: named:", "tracking-id: other:").why(named)[0], "waiting");
}

#[test]
fn only_an_approval_from_after_the_deletion_confirms_it() {
    let approved = |time: &str| {
        let annotation =
            format!("  name: confirm\n  annotations: {{argocd.argoproj.io/deletion-approved: '{time}'}}\n");
        vendor("argo-held-applications").replacing("  name: confirm\n", &annotation)
    };
    let why = "why application/confirm -n argocd";
    for time in ["", "true", "2025-12-31T23:59:59Z"] {
        approved(time).run(why).says(0, "configmap/precious").says(0, "deletion-approved=2026-01-01T00:00:00Z");
    }
    assert!(!approved("2026-01-01T00:00:00Z").run(why).stdout.contains("deletion-approved"));
}

#[test]
fn a_deletion_waits_for_the_job_of_its_hook() {
    let (case, shop) = ("argo-delete-hook-job", "application/shop -n argocd");
    assert_eq!(vendor(case).why(shop), ["waiting", "application/shop", "job/farewell"]);
    assert_eq!(rules_of(&vendor(case)), ["info deletion-waiting"]);

    let without_account = vendor(case).replacing("serviceAccountName: default", "serviceAccountName: cleaner");
    assert_eq!(without_account.why(shop), ["stuck", "application/shop", "job/farewell", "serviceaccount/cleaner"]);
    assert_eq!(rules_of(&without_account), ["error finalizer-orphaned"]);

    for (from, to) in [
        ("{active: 1}", "{conditions: [{type: Complete, status: 'True'}]}"),
        ("hook: PreDelete", "hook: PreSync"),
        ("shop:batch", "other:batch"),
    ] {
        assert!(!vendor(case).replacing(from, to).why(shop).contains(&"job/farewell".to_owned()), "{to}");
    }
}

#[test]
fn a_kustomization_that_would_prune_goes_before_its_kubeconfig() {
    let (case, delete) = ("flux-kustomization-kubeconfig", "delete secret/edge-kubeconfig -n fleet");
    assert_eq!(vendor(case).why("namespace/fleet"), ["unknown", "kustomization/addons", "secret/edge-kubeconfig"]);
    for spec in ["prune: true", "prune: false, deletionPolicy: Delete"] {
        vendor(case).replacing("prune: true", spec).run(delete).says(1, "kustomization/addons");
    }
    for spec in ["prune: false", "prune: true, suspend: true", "prune: true, deletionPolicy: Orphan"] {
        vendor(case).replacing("prune: true", spec).run(delete).exits(0);
    }
    let stuck = vendor(case)
        .replacing("name: edge-kubeconfig, namespace", "name: other, namespace")
        .replacing("uid: k1", &format!("uid: k1, deletionTimestamp: '{LONG_AGO}'"));
    stuck.run("check").says(1, "needs secret/edge-kubeconfig").says(1, "spec.suspend");
}
