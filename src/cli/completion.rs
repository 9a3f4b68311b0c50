//! `completion`.

use anyhow::{Result, bail};

use super::Exit;
use super::session::GlobalArgs;

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_args: Args, _global: &GlobalArgs) -> Result<Exit> {
    bail!("not available yet")
}
