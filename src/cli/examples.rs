//! Every command's `--help` shows examples, and they are command lines that the program accepts.

use clap::{Command, CommandFactory};

use super::Cli;

const PROGRAM: &str = "kubectl extguard";

/// Each command that `--help` lists, as it is typed, with the examples in its own `--help`.
fn examples_by_command(command: &Command, typed: &str) -> Vec<(String, Vec<String>)> {
    let help = command.get_after_long_help().or(command.get_after_help()).map(ToString::to_string).unwrap_or_default();
    let block = help.split_once("Examples:\n").map_or("", |(_, block)| block);
    // Two spaces set an example apart from its comment, and these marks from the other commands on its line.
    let lines = block.lines().filter(|line| line.starts_with(' ')).filter_map(|line| line.trim().split("  ").next());
    let pieces = lines.flat_map(|line| line.split(['|', '<', '>', '(', ')', ';', '&', '#']));
    let examples = pieces.filter_map(|piece| Some(format!("{PROGRAM}{}", piece.split_once(PROGRAM)?.1)));
    let mut all = vec![(typed.to_owned(), examples.collect())];
    for each in command.get_subcommands().filter(|each| !each.is_hide_set()) {
        all.extend(examples_by_command(each, &format!("{typed} {}", each.get_name())));
    }
    all
}

#[test]
fn every_command_has_an_example_of_itself() {
    let mut lacking = examples_by_command(&Cli::command(), PROGRAM);
    lacking.retain(|(typed, examples)| !examples.iter().any(|example| example.starts_with(typed)));
    assert_eq!(lacking, []);
}

#[test]
fn every_example_parses() {
    let examples = examples_by_command(&Cli::command(), PROGRAM).into_iter().flat_map(|(_, examples)| examples);
    let refusal = |example: String| {
        let words = shlex::split(&example).unwrap_or_else(|| panic!("unbalanced quotes in {example}"));
        Cli::command().try_get_matches_from(&words[1..]).err().map(|error| format!("{example}\n{error}"))
    };
    // The bare command opens the menu, which is what a terminal gets in place of clap's refusal.
    let refused: Vec<String> = examples.filter(|example| example != PROGRAM).filter_map(refusal).collect();
    assert!(refused.is_empty(), "{}", refused.join("\n"));
}
