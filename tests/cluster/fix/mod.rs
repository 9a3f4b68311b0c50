//! `fix` and `roles`.
