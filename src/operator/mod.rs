//! The long-running mode.
