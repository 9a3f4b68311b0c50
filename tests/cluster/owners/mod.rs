//! `owners` and the single-owner policy.
