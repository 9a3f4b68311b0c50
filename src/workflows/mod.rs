//! Everything that changes a cluster, on one loop: plan, ask, write, wait, verify.
//!
//! A caller opens a [`Run`], hands it to one action, such as [`roles::change`], and ends it with [`Run::finish`].
//! Nothing here prints: the caller's [`Frontend`] is told what happens and is asked for consent.
//!
//! Guarantees:
//! - Nothing is written that the frontend has not been shown and has not agreed to.
//! - After a question that a person has answered, the cluster is read and the plan is made again.
//! - An action returns an [`Error`] only if it has written nothing. A later failure is [`Outcome::Failed`].
//! - [`Outcome::Done`] means that the change was stored, had its effect, and lasted for [`Settings::settle`].

mod adoption;
mod appliers;
mod drive;
pub mod dry_runs;
mod error;
pub mod extensions;
pub mod fix;
mod frontend;
pub mod handover;
pub mod history;
mod planner;
pub mod policy;
pub mod roles;
mod run;
pub mod teardown;
#[cfg(test)]
mod tests;
pub mod undo;

pub use drive::{Next, Outcome, Refusal, Round, Workflow, drive};
pub use error::Error;
pub use frontend::{Answer, Event, Frontend, Question};
pub use run::{Environment, Mode, Receipt, Run, Settings, while_reading};
