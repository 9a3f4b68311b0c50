//! The library behind `kubectl extguard` and its operator mode. `docs/architecture.md` shows how the parts fit.

mod model;
mod packs;
mod plan;
