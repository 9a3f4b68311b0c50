//! The one model of what waits for what. Every command, and the operator's guard, asks it.
//!
//! [`Waits::of`] takes a [`Scenario`] and grows a graph from it. Each node is a [`subject::Subject`]: something that is
//! waited for. The builder hands each new one to its *source of edges*, which says what that waits for in turn, and
//! what else holds it: a [`Cause`]. One solver then says what never gets there, and [`explain`] tells one object's part.
//!
//! | Source | Knows |
//! | --- | --- |
//! | `startup` | What a pod needs in order to run, and a Service or webhook in order to answer |
//! | `deletion` | What an object waits for in order to go. The order of a teardown is its second product |
//! | `disruption` | What waits for what when nodes are drained or lost |
//! | `cluster_api` | Which runtime extensions a Cluster, a ClusterClass or their controller waits for |
//! | `installation` | What a release, a sync or an installer's object waits for in order to finish |
//! | `maintenance` | What a drain or a rollout waits for, and what a lost node holds |

mod advice;
mod builder;
mod cause;
mod cluster_api;
pub mod deletion;
pub mod disruption;
mod draft;
mod explain;
mod explanation;
pub mod installation;
pub mod maintenance;
mod model;
mod question;
mod quotes;
mod scenario;
pub mod startup;
mod subject;

pub use advice::closed_container;
pub use cause::{BlockReason, Cause};

pub use explanation::{Explanation, Question, Root, Verdict};
pub use model::{Hold, Waits};
pub use question::{explain, explain_as, explain_webhooks};
pub use scenario::{Inputs, Probes, Scenario, Start};
