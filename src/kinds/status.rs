//! What the cluster says of an object, whatever its kind: its phase, conditions, containers and Events.
//!
//! These fields are read for the few objects that an answer is about, and are not kept for the thousands of others.

use super::conditions::Condition;
use super::{Conditions, Field, Kind, Known, fields};
use crate::model::{GroupKind, Object, Text};

fields! {
    pub struct Status {
        phase: Known<Text> = "status.phase",
        message: Known<Text> = "status.message",
        conditions: Known<Conditions> = "status.conditions",
        init_containers: Known<Vec<ContainerStatus>> = "status.initContainerStatuses",
        containers: Known<Vec<ContainerStatus>> = "status.containerStatuses",
    }

    struct ContainerStatus {
        name: Text = "name",
        ready: bool = "ready",
        restarts: i64 = "restartCount",
        waiting: Option<ContainerState> = "state.waiting",
        terminated: Option<ContainerState> = "state.terminated",
        last_end: Option<ContainerState> = "lastState.terminated",
    }

    /// The message of a container that has ended is its own output, which may hold anything, so it is not quoted.
    struct ContainerState {
        reason: Text = "reason",
        message: Known<Text> = "message",
        exit_code: i64 = "exitCode",
    }

    pub struct Event {
        pub severity: Text = "type",
        pub reason: Text = "reason",
        pub message: Text = "message",
        pub about_uid: Text = "involvedObject.uid",
        /// RFC 3339 in UTC, so that later times sort later.
        pub last_seen: Text = "lastTimestamp",
    }
}

impl Kind for Event {
    const KINDS: &[GroupKind] = &[Event::KIND];
}

impl Event {
    pub const KIND: GroupKind = GroupKind::of("", "Event");
}

/// Conditions that are true when all is well, and those that are true when it is not.
const GOOD: [&str; 6] = ["Ready", "Available", "PodScheduled", "Progressing", "Established", "Synced"];
const BAD: [&str; 6] = ["ReplicaFailure", "Failed", "Degraded", "Stalled", "NetworkUnavailable", "DiskPressure"];

impl Status {
    /// `None` for a manifest, and when only metadata was read.
    pub fn of(object: &Object) -> Option<Status> {
        Status::read(&object.body.as_ref().filter(|_| object.from_server)?.parse()).ok()
    }

    pub fn phase(&self) -> Option<&str> {
        self.phase.as_ref().ok().map(Text::as_str)
    }

    pub fn condition(&self, name: &str) -> Option<&Condition> {
        self.conditions.as_ref().ok()?.get(name)
    }

    /// A line for each thing that it says is wrong.
    pub fn complaints(&self) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        if let Ok(message) = &self.message
            && !message.is_empty()
        {
            lines.push(message.to_string());
        }
        for container in self.init_containers.iter().chain(&self.containers).flatten() {
            lines.extend(container.complaint());
        }
        for condition in self.conditions.iter().flat_map(|conditions| &conditions.all) {
            let name = condition.name.as_str();
            let is_wrong = if condition.is_true() { BAD.contains(&name) } else { GOOD.contains(&name) };
            if is_wrong && let Some(words) = condition.message.as_ref().or(condition.reason.as_ref()) {
                lines.push(format!("{name}={}: {words}", if condition.is_true() { "True" } else { "False" }));
            }
        }
        lines
    }
}

impl ContainerStatus {
    fn complaint(&self) -> Option<String> {
        let mut line = format!("container {}", self.name);
        match (&self.waiting, &self.terminated) {
            (Some(waiting), _) => {
                line += &format!(" waits: {}", waiting.reason);
                if let Ok(message) = &waiting.message
                    && !message.is_empty()
                {
                    line += &format!(": {message}");
                }
            }
            (None, Some(end)) if end.exit_code != 0 => {
                line += &format!(" ended with exit code {} ({})", end.exit_code, end.reason);
            }
            (None, None) if !self.ready => line += " runs, and is not ready",
            (None, _) => return None,
        }
        if let Some(end) = &self.last_end {
            line += &format!("; restart {} followed exit code {} ({})", self.restarts, end.exit_code, end.reason);
        }
        Some(line)
    }
}
