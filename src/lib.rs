//! Finds and explains the deadlocks that extensions cause in a Kubernetes cluster. This is the library behind
//! `kubectl extguard`, for operators that want the same answers. It never writes to a cluster.
//!
//! A [`Reader`] reads a cluster, files, or objects that you hold. The [`ClusterState`] that it gives answers:
//!
//! | Question | Method |
//! | --- | --- |
//! | What is stuck, or will be at the next cold start? | [`check`](ClusterState::check) |
//! | What does this object wait for? | [`explain`](ClusterState::explain) |
//! | What stands in the way of this deletion? | [`obstacles`](ClusterState::obstacles) |
//! | In which order can these objects be deleted? | [`order_teardown`](ClusterState::order_teardown) |
//!
//! An [`ExtensionRegistry`] keeps the handlers of Cluster API's runtime extensions.
//!
//! ```
//! use extguard::{Extent, ObjectRef, Reader};
//! use serde_json::json;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), extguard::Error> {
//! let claim = json!({
//!     "apiVersion": "v1", "kind": "PersistentVolumeClaim",
//!     "metadata": {"name": "data", "finalizers": ["kubernetes.io/pvc-protection"]},
//! });
//! let pod = json!({
//!     "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "db"},
//!     "spec": {"nodeName": "one", "volumes": [{"persistentVolumeClaim": {"claimName": "data"}}]},
//! });
//!
//! // For a live cluster: `reader.read_cluster(client).await?`.
//! let reader = Reader::new()?;
//! let mut cluster = reader.read_objects([claim, pod], Extent::Complete)?;
//!
//! let obstacles = cluster.obstacles(&ObjectRef::new("", "PersistentVolumeClaim", "default", "data")).await?;
//! assert_eq!(obstacles.dependents[0].object.to_string(), "pod/db (default)");
//! # Ok(())
//! # }
//! ```
//!
//! What could not be read is a [`Gap`] in the answer, and is never taken for fine. Messages and reasons are for people:
//! their wording may change, and they can quote the cluster's own text.
//!
//! The default features, `cli` and `operator`, add the plugin. An operator turns them off.

#![deny(missing_docs)]
// Parts of the inner modules serve only the commands. The build with all features finds what is really unused.
#![cfg_attr(not(feature = "operator"), allow(dead_code, unused_imports))]

mod admission;
mod api;
#[cfg(feature = "cli")]
mod apply;
mod backends;
#[cfg(feature = "cli")]
mod cli;
mod cluster_api;
mod disruption;
mod engine;
#[cfg(test)]
mod fixture;
mod graph;
mod kinds;
mod model;
#[cfg(feature = "operator")]
mod operator;
mod ownership;
mod packs;
mod plan;
#[cfg(feature = "cli")]
mod probe;
#[cfg(feature = "cli")]
mod render;
mod report;
mod rules;
mod source;
mod waits;
#[cfg(feature = "cli")]
mod workflows;

pub use api::{
    Cause, ClusterState, Denial, Dependent, Dependents, Error, Explanation, ExtensionRegistry, Extent, FailurePolicy,
    Finding, Gap, Handler, ObjectRef, Obstacles, Question, Reader, Refusal, RegistryChanges, Report, Severity,
    Teardown, Verdict, Wait, Wave, WebhookRef,
};
#[cfg(feature = "cli")]
pub use cli::main;
