//! The library behind `kubectl extguard` and its operator mode. `docs/architecture.md` shows how the parts fit.

mod admission;
mod apply;
mod backends;
mod cli;
mod coldstart;
mod deletion;
mod engine;
#[cfg(test)]
mod fixture;
mod graph;
mod model;
mod operator;
mod output;
mod ownership;
mod packs;
mod plan;
mod probe;
mod registry;
mod rules;
mod source;

pub use cli::main;
