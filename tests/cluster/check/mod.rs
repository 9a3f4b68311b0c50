//! The findings of `check` and `coldstart`.
