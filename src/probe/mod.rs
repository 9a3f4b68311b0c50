//! Calls to runtime extensions.
