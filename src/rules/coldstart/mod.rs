//! Cold-start rules.

mod blocked;
mod cuts;
mod cycle;
mod exemption;
mod lease_timeout;
mod match_condition;
mod strategies;
mod timeouts;
mod webhook_timeout;

pub use cycle::RULE as COLD_START_CYCLE;
pub use strategies::narrow_exemptions;

use super::Rule;

pub const RULES: &[Rule] = &[cycle::RULE, blocked::RULE, lease_timeout::RULE, webhook_timeout::RULE];
