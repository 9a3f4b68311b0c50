//! A finished command, and how to read what it printed.

use std::fmt;
use std::io::{Seek, Write};
use std::process::Command;

use serde_json::Value;

use super::api::{items, text};
use super::process::Process;

/// A command line: one string, split as a shell would, or its words.
pub trait Args {
    fn words(&self) -> Vec<String>;
}

impl Args for str {
    fn words(&self) -> Vec<String> {
        shlex::split(self).unwrap_or_else(|| panic!("unbalanced quotes in {self}"))
    }
}

impl Args for String {
    fn words(&self) -> Vec<String> {
        self.as_str().words()
    }
}

impl<T: AsRef<str>> Args for [T] {
    fn words(&self) -> Vec<String> {
        self.iter().map(|word| word.as_ref().to_owned()).collect()
    }
}

impl<T: AsRef<str>, const N: usize> Args for [T; N] {
    fn words(&self) -> Vec<String> {
        self.as_slice().words()
    }
}

impl<T: AsRef<str>> Args for Vec<T> {
    fn words(&self) -> Vec<String> {
        self.as_slice().words()
    }
}

impl<T: Args + ?Sized> Args for &T {
    fn words(&self) -> Vec<String> {
        T::words(self)
    }
}

/// Displays as the whole transcript, for use in assertion messages.
pub struct Run {
    pub command: String,
    /// 128 plus the signal's number, if one ended it.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    #[track_caller]
    pub fn of(command: Command) -> Self {
        Process::spawn(command).wait()
    }

    #[track_caller]
    pub fn with_stdin(command: Command, input: &str) -> Self {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_bytes()).unwrap();
        file.rewind().unwrap();
        Process::spawn_reading(command, file.into()).wait()
    }

    /// Asserts the exit status.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert!(self.code == code, "expected exit status {code} from {self}");
        self
    }

    /// Asserts that stdout or stderr contains this.
    #[track_caller]
    pub fn says(self, wanted: &str) -> Self {
        assert!(self.stdout.contains(wanted) || self.stderr.contains(wanted), "expected {wanted:?} from {self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(json) => json,
            Err(error) => panic!("expected JSON ({error}) from {self}"),
        }
    }

    /// The findings of one rule, from `check -o json`.
    #[track_caller]
    pub fn findings(&self, rule: &str) -> Vec<Value> {
        self.findings_with("rule", rule)
    }

    /// The only finding of one rule.
    #[track_caller]
    pub fn finding(&self, rule: &str) -> Value {
        let mut findings = self.findings(rule);
        assert!(findings.len() == 1, "expected one {rule} finding from {self}");
        findings.remove(0)
    }

    /// The rule of each finding of one severity, sorted.
    #[track_caller]
    pub fn rules(&self, severity: &str) -> Vec<String> {
        let findings = self.findings_with("severity", severity);
        let mut rules: Vec<_> = findings.iter().map(|finding| text(&finding["rule"]).to_owned()).collect();
        rules.sort();
        rules
    }

    #[track_caller]
    fn findings_with(&self, field: &str, value: &str) -> Vec<Value> {
        let report = self.json();
        assert!(report["findings"].is_array(), "expected findings from {self}");
        items(&report["findings"]).iter().filter(|finding| finding[field] == value).cloned().collect()
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { command, code, stdout, stderr } = self;
        write!(f, "`{command}`, which exited {code}\n--- stdout\n{stdout}\n--- stderr\n{stderr}")
    }
}

/// A JSON list of references as sorted `kind/NAMESPACE/NAME` or `kind/NAME`, the form that `cold_start` returns.
pub fn names(references: &Value) -> Vec<String> {
    let name = |reference: &Value| {
        let (kind, name) = (text(&reference["kind"]).to_lowercase(), text(&reference["name"]));
        match text(&reference["namespace"]) {
            "" => format!("{kind}/{name}"),
            namespace => format!("{kind}/{namespace}/{name}"),
        }
    };
    let mut names: Vec<_> = items(references).iter().map(name).collect();
    names.sort();
    names
}
