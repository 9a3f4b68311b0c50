//! Pod Security admission, at its latest version.
//!
//! The controls on SELinux, sysctls, `/proc`, probes' hosts and unusual volume types are left out, so a pod that passes
//! here may still be refused. The server's own defaults and exemptions are in a file that no API shows.

use crate::kinds::{ContainerDemands, PodDemands, SharedSecurity};
use crate::model::Object;

pub const ENFORCE_LABEL: &str = "pod-security.kubernetes.io/enforce";

const BASELINE_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Privileged,
    Baseline,
    Restricted,
}

impl Level {
    /// `None` leaves it to the server's default.
    pub fn enforced_in(namespace: &Object) -> Option<Level> {
        match namespace.label(ENFORCE_LABEL)? {
            "privileged" => Some(Level::Privileged),
            "baseline" => Some(Level::Baseline),
            _ => Some(Level::Restricted),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Level::Privileged => "privileged",
            Level::Baseline => "baseline",
            Level::Restricted => "restricted",
        }
    }

    /// What the pod does that this level forbids, each as a clause.
    pub fn violations(self, pod: &PodDemands) -> Vec<String> {
        if self == Level::Privileged {
            return Vec::new();
        }
        let mut found: Vec<String> = Vec::new();
        for fault in baseline_faults_of_pod(pod) {
            found.push(format!("the pod {fault}"));
        }
        for container in pod.all_containers() {
            let mut faults = baseline_faults(container);
            if self == Level::Restricted {
                faults.extend(restricted_faults(pod, container));
            }
            found.extend(faults.iter().map(|fault| format!("container {} {fault}", container.name)));
        }
        found
    }
}

/// The faults whose test holds.
fn committed<const N: usize>(tests: [(bool, &'static str); N]) -> Vec<&'static str> {
    tests.into_iter().filter(|(holds, _)| *holds).map(|(_, fault)| fault).collect()
}

fn baseline_faults_of_pod(pod: &PodDemands) -> Vec<&'static str> {
    let mut faults = committed([
        (pod.host_network, "sets hostNetwork"),
        (pod.host_pid, "sets hostPID"),
        (pod.host_ipc, "sets hostIPC"),
        (pod.volumes.iter().any(|volume| volume.host_path.is_some()), "has a hostPath volume"),
    ]);
    faults.extend(shared_faults(&pod.security));
    faults
}

fn baseline_faults(container: &ContainerDemands) -> Vec<&'static str> {
    let added = &container.added_capabilities;
    let mut faults = committed([
        (container.privileged, "is privileged"),
        (added.iter().any(|name| !BASELINE_CAPABILITIES.contains(&name.as_str())), "adds a non-default capability"),
        (container.ports.iter().any(|port| port.host_port != 0), "has a hostPort"),
    ]);
    faults.extend(shared_faults(&container.security));
    faults
}

fn shared_faults(security: &SharedSecurity) -> Vec<&'static str> {
    committed([
        (security.seccomp.as_deref() == Some("Unconfined"), "switches seccomp off"),
        (security.app_armor.as_deref() == Some("Unconfined"), "switches AppArmor off"),
        (security.host_process, "sets hostProcess"),
    ])
}

fn restricted_faults(pod: &PodDemands, container: &ContainerDemands) -> Vec<&'static str> {
    let mut faults = Vec::new();
    // Root in a user namespace is not the node's root, and newer servers allow it.
    if pod.host_users != Some(false) {
        let non_root = container.security.runs_as_non_root.or(pod.security.runs_as_non_root);
        faults.extend(committed([
            (non_root != Some(true) || pod.security.runs_as_non_root == Some(false), "lacks runAsNonRoot: true"),
            (container.security.user == Some(0) || pod.security.user == Some(0), "has runAsUser: 0"),
        ]));
    }
    if pod.os != "windows" {
        faults.extend(committed([
            (container.allows_escalation != Some(false), "lacks allowPrivilegeEscalation: false"),
            (!container.dropped_capabilities.iter().any(|name| name == "ALL"), "does not drop ALL capabilities"),
            (container.added_capabilities.iter().any(|name| name != "NET_BIND_SERVICE"), "adds a capability"),
            (container.security.seccomp.is_none() && pod.security.seccomp.is_none(), "has no seccompProfile"),
        ]));
    }
    faults
}
