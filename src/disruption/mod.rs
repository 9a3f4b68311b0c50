//! What happens to pods when their node is drained or lost: whether they may be evicted, and where they fit then.

pub mod budget;
pub mod placement;
pub mod strength;
