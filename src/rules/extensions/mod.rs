//! Runtime-extension rules.

use super::Rule;

pub const RULES: &[Rule] = &[];
