//! Disruption budgets, and what the eviction API makes of them.

mod index;
mod spec;
mod tally;

pub use index::Budgets;
pub use spec::Budget;
pub use tally::{Counts, Eviction, PodState, Scale, Tally, Uncounted};
