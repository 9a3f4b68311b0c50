//! `krew/package`, with a small file standing in for the program.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{isolated, repository, stdout};

const VERSION: &str = concat!("v", env!("CARGO_PKG_VERSION"));
const PLATFORMS: [&str; 5] = ["linux-amd64", "linux-arm64", "darwin-amd64", "darwin-arm64", "windows-amd64"];

fn package(folder: &Path) -> Command {
    fs::write(folder.join("program"), "a program").unwrap();
    let mut command = isolated(repository("krew/package"), folder);
    command.env("EXTGUARD_BINARY", "program");
    command
}

fn yaml(path: &Path) -> Value {
    serde_saphyr::from_str(&fs::read_to_string(path).unwrap()).unwrap()
}

/// Checks a platform of the manifest against its archive in `out`.
fn verify(platform: &Value, out: &Path) {
    let archive = out.join(platform["uri"].as_str().unwrap().rsplit('/').next().unwrap());
    let digest: String = Sha256::digest(fs::read(&archive).unwrap()).iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(platform["sha256"], digest);
    let entries = stdout(Command::new("tar").arg("-tzf").arg(&archive));
    assert_eq!(entries.lines().collect::<Vec<_>>(), [platform["bin"].as_str().unwrap(), "LICENSE"]);
}

#[test]
fn one_run_writes_one_archive_and_a_manifest_with_its_true_digest() {
    let folder = tempfile::tempdir().unwrap();
    stdout(package(folder.path()).arg("my out/"));
    let out = folder.path().join("my out");
    assert_eq!(fs::read_dir(&out).unwrap().count(), 2);
    let manifest = yaml(&out.join("extguard.yaml"));
    let spec = &manifest["spec"];
    assert_eq!([&manifest["metadata"]["name"], &spec["version"]], ["extguard", VERSION]);
    assert!(spec["shortDescription"].as_str().unwrap().len() <= 50 && spec["homepage"].is_null());
    assert_eq!(spec["platforms"].as_array().unwrap().len(), 1);
    verify(&spec["platforms"][0], &out);
}

#[test]
fn a_release_has_every_platform_that_the_workflow_builds() {
    let workflow = yaml(&repository(".github/workflows/release.yml"));
    let builds = workflow["jobs"]["build"]["strategy"]["matrix"]["include"].as_array().unwrap();
    assert_eq!(builds.iter().map(|build| &build["platform"]).collect::<Vec<_>>(), PLATFORMS);

    let folder = tempfile::tempdir().unwrap();
    for platform in PLATFORMS {
        stdout(package(folder.path()).env("EXTGUARD_PLATFORM", platform).arg("dist"));
    }
    let github = [("GITHUB_SERVER_URL", "https://git.example"), ("GITHUB_REPOSITORY", "a/b")];
    stdout(package(folder.path()).envs(github).args(["--manifest-only", "dist"]));
    let manifest = yaml(&folder.path().join("dist/extguard.yaml"));
    assert_eq!(manifest["spec"]["homepage"], "https://git.example/a/b");
    assert_eq!(manifest["spec"]["platforms"].as_array().unwrap().len(), PLATFORMS.len());
    for (index, name) in PLATFORMS.iter().enumerate() {
        let (platform, (os, arch)) = (&manifest["spec"]["platforms"][index], name.split_once('-').unwrap());
        let uri =
            format!("https://git.example/a/b/releases/download/{VERSION}/kubectl-extguard-{VERSION}-{name}.tar.gz");
        assert_eq!(platform["uri"], uri);
        assert_eq!(platform["selector"], json!({"matchLabels": {"os": os, "arch": arch}}));
        assert_eq!(platform["bin"].as_str().unwrap().ends_with(".exe"), os == "windows");
        verify(platform, &folder.path().join("dist"));
    }
}

#[test]
fn a_mistake_is_named_and_leaves_no_manifest() {
    let folder = tempfile::tempdir().unwrap();
    let refusal = |command: &mut Command| {
        let output = command.output().unwrap();
        assert!(!output.status.success() && !folder.path().join("out/extguard.yaml").exists());
        String::from_utf8(output.stderr).unwrap()
    };
    let package = || package(folder.path());
    assert!(refusal(&mut package()).starts_with("usage:"));
    assert!(refusal(package().env("EXTGUARD_BINARY", "none").arg("out")).contains("no program at none"));
    assert!(refusal(package().env("EXTGUARD_PLATFORM", "plan9-386").arg("out")).contains("no platform plan9-386"));
    assert!(refusal(package().args(["--manifest-only", "out"])).contains("holds no archive"));
}
