//! Ownership claims.
