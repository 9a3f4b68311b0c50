//! The results of commands, as plain values. Renderers read nothing else.

pub mod baseline;
pub mod check;
pub mod clusters;
pub mod coldstart;
pub mod extensions;
pub mod known_roles;
pub mod owners;
pub mod roles;
mod symptoms;
pub mod webhooks;
pub mod whatif;
pub mod why;
