//! The public face. Its types are copies of the inner ones, so that those can change without breaking a caller.
//!
//! `questions` is the part that the command line shares with it.

mod answers;
mod cluster;
mod error;
mod object_ref;
pub(crate) mod questions;
mod reader;
mod registry;
mod teardown;

pub use answers::{Cause, Explanation, Finding, Gap, Question, Report, Severity, Verdict, Wait};
pub use cluster::ClusterState;
pub use error::Error;
pub use object_ref::ObjectRef;
pub use reader::{Extent, Reader};
pub use registry::{ExtensionRegistry, FailurePolicy, Handler, RegistryChanges};
pub use teardown::{Denial, Dependent, Dependents, Obstacles, Refusal, Teardown, Wave, WebhookRef};
