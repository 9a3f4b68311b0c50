//! The one write path: preconditions, the journal and `undo`.
