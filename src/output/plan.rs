//! Plans, as diffs and as kubectl commands.
