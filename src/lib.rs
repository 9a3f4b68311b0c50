//! The library behind `kubectl extguard` and its operator mode. `docs/architecture.md` shows how the parts fit.

mod admission;
mod apply;
mod backends;
mod cli;
mod cluster_api;
mod engine;
#[cfg(test)]
mod fixture;
mod graph;
mod kinds;
mod model;
mod operator;
mod ownership;
mod packs;
mod plan;
mod probe;
mod render;
mod report;
mod rules;
mod source;
mod waits;
mod workflows;

pub use cli::main;
