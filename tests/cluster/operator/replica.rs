//! Installs the operator, and runs its pods' command as local processes.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::NAMESPACE;
use crate::lab::{Lab, Process, items, text, wait_for, wait_until};

pub struct Installed<'a> {
    lab: &'a Lab,
    /// Of the ServiceAccount.
    pub kubeconfig: PathBuf,
    args: Vec<String>,
}

pub struct Replica {
    pub process: Process,
    address: String,
}

impl<'a> Installed<'a> {
    pub fn with(lab: &'a Lab, flags: &str) -> Installed<'a> {
        lab.apply(
            &lab.extguard(format!("operator manifests --image images.example.com/extguard:1 {flags}")).exits(0).stdout,
        );
        let review = json!({"spec": {
            "user": format!("system:serviceaccount:{NAMESPACE}:extguard"),
            "resourceAttributes": {"resource": "pods", "verb": "watch"},
        }});
        wait_until("the rights take effect", || {
            lab.create("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review)["status"]["allowed"] == true
        });
        let deployment = lab.get(&format!("/apis/apps/v1/namespaces/{NAMESPACE}/deployments/extguard"));
        let args = items(&deployment["spec"]["template"]["spec"]["containers"][0]["args"]).iter().map(text);
        // A pod listens on every interface, and a test must not.
        let args =
            args.filter(|arg| !arg.contains("listen=") && !arg.starts_with("--pack=")).map(String::from).collect();
        Installed { lab, kubeconfig: lab.service_account(NAMESPACE, "extguard"), args }
    }

    pub fn command(&self, kubeconfig: &Path, more: &str) -> Command {
        let mut command = self.lab.command(&self.args);
        command.arg(format!("--listen={}:0", self.lab.address())).args(more.split_whitespace());
        command.env("KUBECONFIG", kubeconfig);
        command
    }

    pub fn start(&self, more: &str) -> Replica {
        Replica::spawn(self.command(&self.kubeconfig, more)).ready()
    }
}

impl Replica {
    pub fn spawn(command: Command) -> Replica {
        let mut replica = Replica { process: Process::spawn(command), address: String::new() };
        replica.process.wait_for_output(r#""started""#);
        replica.address =
            wait_for("its address is logged", || Some(text(&replica.logged("started").pop()?["address"]).into()));
        replica
    }

    pub fn ready(self) -> Replica {
        wait_until("the replica is ready", || self.get("/readyz").0 == 200);
        self
    }

    pub fn get(&self, path: &str) -> (u16, String) {
        let (mut stream, mut answer) = (TcpStream::connect(&self.address).unwrap(), String::new());
        stream.write_all(format!("GET {path} HTTP/1.1\r\nHost: test\r\nConnection: close\r\n\r\n").as_bytes()).unwrap();
        stream.read_to_string(&mut answer).unwrap();
        (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    /// The sum of the series that begin with `extguard_PREFIX`, if there are any.
    pub fn metric(&self, prefix: &str) -> Option<u64> {
        let metrics = self.get("/metrics").1;
        let series = metrics.lines().filter(|line| line.starts_with(&format!("extguard_{prefix}")));
        series.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).reduce(|a, b| a + b)
    }

    #[track_caller]
    pub fn wait_for_metric(&self, prefix: &str, value: u64) {
        wait_until(&format!("{prefix} is {value}"), || self.metric(prefix) == Some(value));
    }

    /// Whatever is under way now, an analysis has begun and ended by the time that this returns.
    pub fn wait_for_analysis(&self) {
        let before = self.metric("analyses_total").unwrap();
        wait_until("it has analysed again", || self.metric("analyses_total").unwrap() >= before + 2);
    }

    /// The log's entries whose message begins so. Every line must be JSON.
    pub fn logged(&self, prefix: &str) -> Vec<Value> {
        let log = self.process.stderr();
        let whole_lines = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        let entries = whole_lines.map(|line| serde_json::from_str::<Value>(line).unwrap_or_else(|_| panic!("{line}")));
        entries.filter(|entry| text(&entry["message"]).starts_with(prefix)).collect()
    }

    /// The current findings and gaps, by its log.
    pub fn picture(&self) -> BTreeSet<String> {
        let mut picture = BTreeSet::new();
        for entry in self.logged("finding ") {
            picture.retain(|line: &String| !line.starts_with(text(&entry["id"])));
            picture.extend((entry["message"] != "finding cleared").then(|| finding_line(&entry)));
        }
        for entry in self.logged("gap ") {
            match text(&entry["message"]) {
                "gap opened" => picture.insert(gap_line(&entry)),
                _ => picture.remove(&gap_line(&entry)),
            };
        }
        picture
    }
}

/// As [`Replica::picture`], from `check -o json`.
pub fn picture_of(report: &Value) -> BTreeSet<String> {
    items(&report["findings"]).iter().map(finding_line).chain(items(&report["gaps"]).iter().map(gap_line)).collect()
}

fn finding_line(finding: &Value) -> String {
    ["id", "severity", "rule"].map(|field| text(&finding[field])).join(" ")
}

fn gap_line(gap: &Value) -> String {
    format!("gap {}: {}", text(&gap["resource"]), text(&gap["reason"]))
}
