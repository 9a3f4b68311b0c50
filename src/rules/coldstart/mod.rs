//! Cold-start rules.

use super::Rule;

pub const RULES: &[Rule] = &[];
