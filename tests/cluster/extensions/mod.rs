//! `extensions` and the runtime-extension rules.
