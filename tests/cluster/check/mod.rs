//! `check` and `coldstart`: cold-start cycles and dead backends.

mod backends;
pub mod parts;
mod seed;
mod shapes;
