//! The only writer: executes plans, and journals them.
//!
//! Guarantees:
//! - A write is conditional on the object's uid and on the fields that it changes, so it never overwrites another
//!   writer. When a condition fails the plan stops with [`Failure::Conflict`], and the caller plans again.
//! - A plan's facts are checked just before its first step, and a write that the server does not store is a failure.
//! - The journal has each change of a value before the server does.
//! - What a plan opens is closed when the plan ends, however it ends. Only a killed process leaves it to `undo`.

mod api;
mod bulk;
mod dry_run;
mod edit;
mod executor;
mod existence;
mod facts;
mod give_back;
pub mod journal;
mod lasting;
mod nudge;
mod observe;
mod recorder;
mod retry;
pub mod reverse;
mod wait;

pub use api::{Api, Diagnosis};
pub use dry_run::is_refusal;
pub use executor::{Executor, Settings};
pub use lasting::Reverted;
pub use recorder::Recorder;
pub use wait::Pending;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The cluster is no longer as the plan assumed.
    #[error("{0}")]
    Conflict(String),
    /// The server refused or did not answer, or a step did not have its effect in time.
    #[error("{0}")]
    Failed(String),
    #[error("interrupted")]
    Stopped,
}

/// What the executor tells whoever is watching.
pub enum Event<'a> {
    /// A step is done: `namespace/registry patched`.
    Did(String),
    Warning(String),
    /// What is still waited for; nothing, when the wait is over.
    Waiting(&'a [Pending]),
}
