//! What a deletion waits for.
