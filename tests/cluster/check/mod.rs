//! `check` and `coldstart`: cold-start cycles and dead backends.

mod admission;
mod backends;
pub mod contexts;
mod demo;
mod details;
mod ordinals;
pub mod parts;
mod seed;
mod shapes;
mod starts;
mod why;
