//! `owners`: who owns an object, handing it over, and the policy that keeps it with one owner.

mod handover;
mod list;
pub mod pick;
mod policy;
mod show;

use anyhow::Result;

use super::Exit;
use super::session::GlobalArgs;

/// See who owns objects, hand them over, and enforce one owner for each
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard owners list -A --conflicts               Find objects with two owners
  kubectl extguard owners show deploy/web                   See every claim on one
  kubectl extguard owners transfer deploy/web --to helm/b   Hand it over
  kubectl extguard owners policy install                    Refuse second owners from now on")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    #[command(alias = "ls")]
    List(list::Args),
    #[command(aliases = ["describe", "get"])]
    Show(show::Args),
    Claim(handover::ClaimArgs),
    Transfer(handover::TransferArgs),
    Release(handover::ReleaseArgs),
    Policy(policy::Args),
}

pub async fn run(args: Args, global: &GlobalArgs) -> Result<Exit> {
    match args.command {
        Command::List(args) => list::run(args, global).await,
        Command::Show(args) => show::run(args, global).await,
        Command::Claim(args) => handover::claim(args, global).await,
        Command::Transfer(args) => handover::transfer(args, global).await,
        Command::Release(args) => handover::release(args, global).await,
        Command::Policy(args) => policy::run(args, global).await,
    }
}
