//! `why`, `delete` and the deletion rules.
