//! The flags that say what to read, and the session that reads it.

#[derive(clap::Args)]
pub struct GlobalArgs {}
