//! Who claims an object. `docs/ownership.md` explains the verdicts.
//!
//! A mark on the object shows only its last writer; a second claimant shows in the owners' inventories. [`Records`]
//! holds those, and judges each object as a [`Case`].

pub mod adoption;
mod case;
mod claims;
mod evidence;
mod fields;
mod handle;
pub mod handover;
mod inventory;
mod managed_by;
pub mod marks;
mod owner;
pub mod policy;
mod records;
mod refusals;
pub mod rewrite;
mod sharing;

pub use case::{Case, Verdict};
pub use claims::{Claim, Standing};
pub use evidence::Evidence;
pub use fields::any_holds;
pub use handle::Handle;
pub use inventory::reference as named_by;
pub use managed_by::managed_by;
pub use owner::Owner;
pub use records::{Records, identify};
