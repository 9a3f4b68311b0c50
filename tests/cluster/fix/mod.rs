//! The fixes for cold-start cycles, and `roles`.

mod exemptions;
mod roles;
mod unattended;
