//! What waits for what in a cluster: at a start, and at a deletion.

pub mod deletion;
pub mod startup;
