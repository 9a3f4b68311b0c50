//! The one way in which commands write: show, ask, execute, verify.
