//! Cold-start rules.

mod cuts;
mod cycle;
mod exemptions;
mod lease_timeout;
mod precise;

pub use cycle::RULE as COLD_START_CYCLE;

use super::Rule;

pub const RULES: &[Rule] = &[cycle::RULE, lease_timeout::RULE];
