//! Cold-start rules.

mod cuts;
mod cycle;
mod exemption;
mod lease_timeout;
mod match_condition;
mod strategies;

pub use cycle::RULE as COLD_START_CYCLE;
pub use strategies::narrow_exemptions;

use super::Rule;

pub const RULES: &[Rule] = &[cycle::RULE, lease_timeout::RULE];
