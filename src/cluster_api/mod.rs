//! Cluster API's runtime extensions: who answers a hook, who depends on that, and what is stuck on it.
//!
//! The controller's own registry lives in its memory, and nothing lists it. [`Registry`] is what it should hold;
//! a [`Symptom`] is what the conditions of a Cluster or ClusterClass reveal of what it does hold.

mod blame;
mod calls;
mod class;
mod cluster;
mod condition;
mod config;
mod controller;
mod hook;
pub mod plans;
mod runtime_extensions;
mod symptom;
mod table;
pub mod teardown;
#[cfg(test)]
mod tests;
mod trouble;
mod validate;
mod waits;

pub use blame::Cause;
pub use calls::{Call, Caller};
pub use class::{Class, Reference};
pub use cluster::Cluster;
pub use condition::Condition;
pub use config::{Config, FailurePolicy, Handler};
pub use controller::{controllers, is_down, watch_filters};
pub use hook::{Choice, HOOK_API_VERSION, HOOKS, Hook};
pub use runtime_extensions::RuntimeExtensions;
pub use symptom::{Failure, Stuck, Symptom};
pub use table::{Registration, Registry};
pub use trouble::Trouble;
pub use validate::problems;
pub use waits::{Wait, awaited_class, deletion_waits, is_overdue, servers, topology_waits, warm_up_waits};

use crate::model::GroupKind;

pub const EXTENSION_CONFIG: GroupKind = crate::model::kinds::EXTENSION_CONFIG;
pub const CLUSTER: GroupKind = GroupKind::of("cluster.x-k8s.io", "Cluster");
pub const CLUSTER_CLASS: GroupKind = GroupKind::of("cluster.x-k8s.io", "ClusterClass");

/// Annotations of which only the presence counts.
pub const PAUSED: &str = "cluster.x-k8s.io/paused";
pub const OK_TO_DELETE: &str = "runtime.cluster.x-k8s.io/ok-to-delete";

/// An annotation, `NAMESPACE/NAME`: the controller copies that Secret's `ca.crt` over `caBundle`.
pub const INJECT_CA: &str = "runtime.cluster.x-k8s.io/inject-ca-from-secret";

/// The label without which a controller run with `--watch-filter` ignores an object's events.
pub const WATCH_FILTER: &str = "cluster.x-k8s.io/watch-filter";

/// The label on the config that an eviction creates and deletes again.
pub const PLACEHOLDER: &str = "extguard.dev/placeholder";
