//! Ownership rules.

use super::Rule;

pub const RULES: &[Rule] = &[];
