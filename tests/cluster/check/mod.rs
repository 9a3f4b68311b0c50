//! `check` and `coldstart`: cold-start cycles and dead backends.

mod admission;
mod backends;
mod demo;
mod details;
mod ordinals;
pub mod parts;
mod seed;
mod shapes;
mod starts;
mod why;
