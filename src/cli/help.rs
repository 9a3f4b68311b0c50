//! The layout of `--help`: the examples first, then one line for each flag, and the connection flags last.

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, Command};

use super::terminal;

const TEMPLATE: &str = "{about-with-newline}\n{usage-heading} {usage}{after-help}\n\n{all-args}";

pub fn laid_out(program: Command) -> Command {
    // clap's own `--help` takes three lines for each flag. `help COMMAND` keeps that form, which explains each value.
    let flag = Arg::new("help").short('h').long("help").action(ArgAction::HelpShort).global(true);
    let flag = flag.help("Print help").help_heading("Global options");
    // Where it knows of a width, clap puts every description on a line of its own as soon as one does not fit.
    with_template(program).term_width(0).disable_help_flag(true).arg(flag)
}

fn with_template(command: Command) -> Command {
    command.help_template(TEMPLATE).mut_subcommands(with_template)
}

/// Prints what clap has in place of a command, and ends the process.
pub fn exit_with(error: &clap::Error) -> ! {
    if error.kind() != ErrorKind::DisplayHelp {
        error.exit();
    }
    let text = if console::colors_enabled() { error.render().ansi().to_string() } else { error.render().to_string() };
    std::process::exit(if terminal::say(&text).is_ok() { 0 } else { 2 })
}
