//! The program as users get it: installed by real krew, and run and completed by real kubectl.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use crate::lab::{Lab, Run, tool};

const EXTENSION_CONFIG: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: extensionconfigs.runtime.cluster.x-k8s.io}
spec:
  group: runtime.cluster.x-k8s.io
  scope: Cluster
  names: {kind: ExtensionConfig, plural: extensionconfigs}
  versions: [{name: v1beta2, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
# stage
apiVersion: runtime.cluster.x-k8s.io/v1beta2
kind: ExtensionConfig
metadata: {name: backup-hooks}
";

/// kubectl, as run by a user with krew's folder and their own on the PATH.
fn kubectl(lab: &Lab, args: &[&str]) -> Run {
    let folders = [lab.dir().join("krew/bin"), lab.dir().join("bin"), tool("kubectl").parent().unwrap().into()];
    let path = std::env::join_paths(folders.into_iter().chain(["/usr/bin".into(), "/bin".into()])).unwrap();
    let mut command = lab.tool_command("kubectl", args);
    command.env("PATH", path).env("KUBECONFIG", lab.kubeconfig()).env("KREW_ROOT", lab.dir().join("krew"));
    // With these, krew has no reason to leave this machine.
    command.env("KREW_NO_UPGRADE_CHECK", "1").env("KREW_DEFAULT_INDEX_URI", lab.dir().join("no-index"));
    Run::of(command)
}

fn install(lab: &Lab) {
    let mut package = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("krew/package"));
    package.arg(lab.dir().join("dist")).env("EXTGUARD_BINARY", env!("CARGO_BIN_EXE_kubectl-extguard"));
    let written = Run::of(package).exits(0).stdout;
    let [archive, manifest] = written.lines().collect::<Vec<_>>()[..] else { panic!("{written}") };
    let install = ["krew", "install", "--manifest", manifest, "--archive", archive];
    kubectl(lab, &install).exits(0).says("Installed plugin: extguard");
}

/// The candidates that kubectl hands to the shell, then its directive.
fn complete(lab: &Lab, line: &str) -> String {
    let words: Vec<&str> = ["__complete", "extguard"].into_iter().chain(line.split(' ')).collect();
    let answer = kubectl(lab, &words).exits(0).stdout;
    answer.lines().map(|line| line.split('\t').next().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn installed_by_krew_it_checks_and_completes_through_kubectl() {
    let lab = Lab::api_only();
    install(&lab);
    let version = concat!("v", env!("CARGO_PKG_VERSION"));
    assert!(lab.dir().join(format!("krew/store/extguard/{version}/LICENSE")).is_file());
    kubectl(&lab, &["extguard", "check"]).exits(0);
    lab.scenario("hibernated-seed");
    kubectl(&lab, &["extguard", "check", "-o", "json"]).exits(1).finding("cold-start-cycle");

    let script = kubectl(&lab, &["extguard", "completion", "kubectl"]).exits(0).stdout;
    let completer = lab.write("bin/kubectl_complete-extguard", script);
    fs::set_permissions(completer, fs::Permissions::from_mode(0o755)).unwrap();
    lab.apply(EXTENSION_CONFIG);
    for (line, expected) in [
        ("chec", "check :4"),
        ("check --context ", "lab :4"),
        ("check -n gar", "garden :4"),
        ("check --namespace=gar", "garden :4"),
        ("roles unset reg", "registry :4"),
        ("extensions describe ", "backup-hooks :4"),
        ("extensions describe backup-hooks ", ":4"),
        ("why statef", "statefulsets.apps/ :6"),
        ("why -n garden deploy/gardenl", "deploy/gardenlet :4"),
        ("why -n registry sts ", "registry :4"),
        ("why sts/", ":4"),
        ("delete -n garden deploy/gardenlet svc/", "svc/gardener-resource-manager :4"),
        ("check -f ", ":0"),
    ] {
        // A lookup gives up after two seconds, which a busy machine may need.
        lab.wait_until(&format!("{line:?} offers {expected}"), || complete(&lab, line) == expected);
    }
    assert!(lab.writes().is_empty());

    lab.extguard("roles set kyverno extension --yes").exits(0);
    let journal = fs::read_dir(lab.state_home().join("extguard")).unwrap().next().unwrap().unwrap().path();
    let offer = format!("{} :4", journal.file_stem().unwrap().display());
    lab.wait_until("the run is offered", || complete(&lab, "undo ") == offer);
}
