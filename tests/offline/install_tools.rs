//! `tests/install-tools` on a machine without micromamba, against a loopback copy of the projects' release sites.
#![cfg(target_os = "linux")]

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::{Command, Output};
use std::sync::{Arc, Mutex};
use std::{env, fs, thread};

use sha2::{Digest, Sha256};
use tempfile::TempDir;

const PROGRAMS: [&str; 7] =
    ["etcd", "helm", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl", "kubectl-krew"];
const UTILITIES: [&str; 12] =
    ["awk", "bash", "chmod", "curl", "gzip", "mkdir", "mktemp", "mv", "rm", "sha256sum", "tar", "uname"];
const ARCH: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };

/// Files by path, and the paths asked for.
#[derive(Default)]
struct Site {
    files: HashMap<String, Vec<u8>>,
    requests: Vec<String>,
}

struct Machine {
    home: TempDir,
    url: String,
    site: Arc<Mutex<Site>>,
}

impl Machine {
    fn new() -> Self {
        let home = TempDir::new().unwrap();
        fs::create_dir(home.path().join("path")).unwrap();
        for name in UTILITIES {
            let path = env::var_os("PATH").unwrap();
            let found = env::split_paths(&path).map(|folder| folder.join(name)).find(|file| file.is_file());
            symlink(found.unwrap_or_else(|| panic!("{name} is missing")), home.path().join("path").join(name)).unwrap();
        }
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let site = Arc::new(Mutex::new(Site { files: releases(), ..Site::default() }));
        let served = site.clone();
        thread::spawn(move || serve(&listener, &served));
        Self { home, url, site }
    }

    fn install(&self) -> Output {
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/install-tools"));
        command.env_clear().env("PATH", self.home.path().join("path"));
        command.env("XDG_CACHE_HOME", self.home.path().join("my cache"));
        for project in ["kubernetes", "etcd", "helm", "krew"] {
            command.env(format!("EXTGUARD_{}_URL", project.to_uppercase()), format!("{}/{project}", self.url));
        }
        command.output().unwrap()
    }

    fn bin(&self) -> PathBuf {
        self.home.path().join("my cache/extguard/tools-1.34.3/bin")
    }

    fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.site.lock().unwrap().requests)
    }
}

fn serve(listener: &TcpListener, site: &Mutex<Site>) {
    for mut stream in listener.incoming().map_while(Result::ok) {
        let head: Vec<_> =
            BufReader::new(&stream).lines().map_while(Result::ok).take_while(|l| !l.is_empty()).collect();
        let path = head[0].split(' ').nth(1).unwrap();
        let mut site = site.lock().unwrap();
        site.requests.push(path.to_owned());
        let (status, body) = site.files.get(path).map_or(("404 Not Found", &[][..]), |body| ("200 OK", body));
        write!(stream, "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len()).unwrap();
        stream.write_all(body).unwrap();
    }
}

/// Each project's own layout, and its own form of checksum file.
fn releases() -> HashMap<String, Vec<u8>> {
    let mut files = HashMap::new();
    let mut publish = |folder: &str, name: &str, content: Vec<u8>, sums: &str, form: &str| {
        let digest: String = Sha256::digest(&content).iter().map(|byte| format!("{byte:02x}")).collect();
        let listing = form.replace("DIGEST", &digest).replace("NAME", name);
        files.insert(format!("{folder}/{}", sums.replace("NAME", name)), listing.into_bytes());
        files.insert(format!("{folder}/{name}"), content);
    };
    for name in ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"] {
        publish(&format!("/kubernetes/v1.34.3/bin/linux/{ARCH}"), name, program(name), "NAME.sha256", "DIGEST");
    }
    let etcd = format!("etcd-v3.5.21-linux-{ARCH}");
    let sums = "0000  etcd-v3.5.21-darwin-amd64.zip\nDIGEST  NAME\n";
    publish("/etcd/v3.5.21", &format!("{etcd}.tar.gz"), archive(&format!("{etcd}/etcd"), "etcd"), "SHA256SUMS", sums);
    let helm = archive(&format!("linux-{ARCH}/helm"), "helm");
    publish("/helm", &format!("helm-v4.2.0-linux-{ARCH}.tar.gz"), helm, "NAME.sha256sum", "DIGEST  NAME\n");
    let krew = archive(&format!("./krew-linux_{ARCH}"), "kubectl-krew");
    publish("/krew/v0.5.0", &format!("krew-linux_{ARCH}.tar.gz"), krew, "NAME.sha256", "DIGEST\n");
    files
}

fn program(name: &str) -> Vec<u8> {
    format!("#!/bin/sh\necho {name}\n").into_bytes()
}

fn archive(member: &str, name: &str) -> Vec<u8> {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join(member);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, program(name)).unwrap();
    Command::new("tar").args(["-czf", "-", member]).current_dir(&folder).output().unwrap().stdout
}

fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

#[test]
fn every_program_is_installed_and_only_missing_ones_are_fetched_again() {
    let machine = Machine::new();
    let output = machine.install();
    assert!(output.status.success(), "{}", stderr(&output));
    assert_eq!(String::from_utf8_lossy(&output.stdout).trim_end(), machine.bin().to_str().unwrap());
    for name in PROGRAMS {
        assert_eq!(Command::new(machine.bin().join(name)).output().unwrap().stdout, format!("{name}\n").as_bytes());
    }

    machine.take_requests();
    assert!(machine.install().status.success());
    assert_eq!(machine.take_requests(), [""; 0]);

    fs::remove_file(machine.bin().join("helm")).unwrap();
    assert!(machine.install().status.success());
    let helm = format!("/helm/helm-v4.2.0-linux-{ARCH}.tar.gz");
    assert_eq!(machine.take_requests(), [helm.clone(), helm + ".sha256sum"]);
}

#[test]
fn a_download_that_fails_its_checksum_is_never_installed() {
    let kubectl = format!("/kubernetes/v1.34.3/bin/linux/{ARCH}/kubectl");
    let etcd = format!("/etcd/v3.5.21/etcd-v3.5.21-linux-{ARCH}.tar.gz");
    for (name, path) in [("kubectl", &*kubectl), ("etcd", &*etcd), ("etcd", "/etcd/v3.5.21/SHA256SUMS")] {
        let machine = Machine::new();
        machine.site.lock().unwrap().files.insert(path.to_owned(), b"something else".to_vec());
        let output = machine.install();
        assert_eq!(output.status.code(), Some(1));
        assert!(stderr(&output).contains("checksum mismatch"), "{}", stderr(&output));
        assert!(!machine.bin().join(name).exists());
        assert_eq!(fs::read_dir(machine.bin().parent().unwrap()).unwrap().count(), 1, "the download was left behind");
    }
}

#[test]
fn a_release_without_a_checksum_is_refused_by_name() {
    let machine = Machine::new();
    machine.site.lock().unwrap().files.remove("/etcd/v3.5.21/SHA256SUMS");
    let output = machine.install();
    assert_eq!(output.status.code(), Some(1));
    assert!(stderr(&output).contains(&format!("cannot fetch {}/etcd/v3.5.21/SHA256SUMS", machine.url)));
    assert!(!machine.bin().join("etcd").exists());
}
