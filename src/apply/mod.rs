//! The only writer: executes plans, and journals them.
