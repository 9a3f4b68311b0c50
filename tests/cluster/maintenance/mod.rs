//! Drains, rollouts and lost nodes, on several nodes with the real scheduler.

mod differential;
mod pools;
mod rules;
mod whatif;
