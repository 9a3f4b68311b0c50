//! `operator run`, as a real process.
