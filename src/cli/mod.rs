//! The command line: one module for each command, and the few that they share.

mod analysis;
mod check;
mod coldstart;
mod completion;
mod delete;
mod duration;
#[cfg(test)]
mod examples;
mod explain;
mod extensions;
mod fix;
mod help;
mod history;
mod menu;
#[cfg(feature = "operator")]
mod operator;
mod owners;
mod prompt;
mod roles;
mod selector;
mod session;
mod signals;
mod snapshot;
mod target;
mod terminal;
mod undo;
mod webhooks;
mod whatif;
mod why;
mod write;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use session::GlobalArgs;

/// Finds the deadlocks that extensions cause in a Kubernetes cluster, explains them, and ends them safely.
#[derive(Parser)]
#[command(name = "kubectl-extguard", bin_name = "kubectl extguard", version)]
#[command(after_help = "Examples:
  kubectl extguard                Open the menu, on a terminal
  kubectl extguard check --demo   See what it finds, without a cluster
  kubectl extguard check          Check the current context
  kubectl extguard fix            Choose, preview and apply a fix

Exit status: 0 done; 1 findings, or a write that did not take effect; 2 could not run; 3 nothing found, but gaps")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten, next_help_heading = "Connection")]
    global: GlobalArgs,
}

#[derive(Subcommand)]
enum Command {
    Check(check::Args),
    Coldstart(coldstart::Args),
    Whatif(whatif::Args),
    Why(why::Args),
    Fix(fix::Args),
    Undo(undo::Args),
    History(history::Args),
    Delete(delete::Args),
    Extensions(extensions::Args),
    Owners(owners::Args),
    Roles(roles::Args),
    Webhooks(webhooks::Args),
    Snapshot(snapshot::Args),
    Explain(explain::Args),
    #[cfg(feature = "operator")]
    Operator(operator::Args),
    Completion(completion::Args),
    /// Print the version
    #[command(after_help = "Examples:\n  kubectl extguard version")]
    Version,
}

/// How a command ended. An `Err` from a command is status 2: it could not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Done = 0,
    /// Findings at or above `--fail-on`, a failed probe, or a write that was refused or did not take effect.
    Failed = 1,
    /// Nothing found, but gaps could hide something.
    Gaps = 3,
}

/// What the process's arguments ask for.
enum Start {
    Command(Box<Cli>),
    Menu(Box<menu::Request>),
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    if let Some(words) = completion::request(std::env::args_os()) {
        completion::answer(Cli::command(), &words);
        return ExitCode::SUCCESS;
    }
    let parsed = help::laid_out(Cli::command()).try_get_matches().and_then(|matches| Cli::from_arg_matches(&matches));
    let start = match parsed {
        Ok(cli) => Start::Command(Box::new(cli)),
        Err(error) => match menu::Request::instead_of(&error) {
            Some(request) => Start::Menu(Box::new(request)),
            None => help::exit_with(&error),
        },
    };
    let ended = tokio::runtime::Runtime::new().map_err(anyhow::Error::from).and_then(|runtime| {
        let ended = match start {
            Start::Command(cli) => runtime.block_on(run(*cli)),
            Start::Menu(request) => runtime.block_on(menu::run(*request)),
        };
        // A credential plugin or a name lookup may still be hanging in a worker thread.
        runtime.shutdown_background();
        ended
    });
    ExitCode::from(ended.map(|exit| exit as u8).unwrap_or_else(|error| {
        terminal::show_error(&error);
        2
    }))
}

async fn run(Cli { command, global }: Cli) -> Result<Exit> {
    match command {
        Command::Check(args) => check::run(args, &global).await,
        Command::Coldstart(args) => coldstart::run(args, &global).await,
        Command::Whatif(args) => whatif::run(args, &global).await,
        Command::Why(args) => why::run(args, &global).await,
        Command::Fix(args) => fix::run(args, &global).await,
        Command::Undo(args) => undo::run(args, &global).await,
        Command::History(args) => history::run(args, &global).await,
        Command::Delete(args) => delete::run(args, &global).await,
        Command::Extensions(args) => extensions::run(args, &global).await,
        Command::Owners(args) => owners::run(args, &global).await,
        Command::Roles(args) => roles::run(args, &global).await,
        Command::Webhooks(args) => webhooks::run(args, &global).await,
        Command::Snapshot(args) => snapshot::run(args, &global).await,
        Command::Explain(args) => explain::run(&args, &global),
        #[cfg(feature = "operator")]
        Command::Operator(args) => operator::run(args, &global).await,
        Command::Completion(args) => completion::run(&args),
        Command::Version => {
            terminal::print(&format!("kubectl-extguard v{}\n", env!("CARGO_PKG_VERSION"))).map(|()| Exit::Done)
        }
    }
}
