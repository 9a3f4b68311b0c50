//! Shell completion. Every shell is answered in kubectl's protocol for plugins: it passes the words so far, and reads
//! one candidate a line, then `:N`, which says what to do with them.

mod line;
mod names;

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use clap::builder::StyledStr;
use clap::{Arg, Command, ValueHint};

use line::{Line, Slot};
use names::Names;

use super::{Exit, terminal};
use crate::render::printable;

/// The program that kubectl looks for on the PATH.
const COMPLETER: &str = "kubectl_complete-extguard";
/// The same as an argument, for scripts.
const COMPLETE: &str = "__complete";

/// Print a script that completes commands, flags and live names
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard completion kubectl > ~/.local/bin/kubectl_complete-extguard   Then make it executable
  source <(kubectl extguard completion bash)                                     In ~/.bashrc
  source <(kubectl extguard completion zsh)                                      In ~/.zshrc, after compinit
  kubectl extguard completion fish | source                                      In config.fish")]
pub struct Args {
    #[arg(value_enum)]
    shell: Shell,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Shell {
    /// The program with which kubectl's own completion completes `kubectl extguard`, in any shell
    Kubectl,
    /// Completes `kubectl-extguard` in bash
    Bash,
    /// The same in zsh
    Zsh,
    /// The same in fish
    Fish,
}

pub fn run(args: &Args) -> Result<Exit> {
    terminal::print(match args.shell {
        Shell::Kubectl => include_str!("completion/kubectl.sh"),
        Shell::Bash => include_str!("completion/extguard.bash"),
        Shell::Zsh => include_str!("completion/extguard.zsh"),
        Shell::Fish => include_str!("completion/extguard.fish"),
    })?;
    Ok(Exit::Done)
}

/// The words to complete, if that is what the process was started for.
pub fn request(mut arguments: impl Iterator<Item = OsString>) -> Option<Vec<String>> {
    let is_completer = Path::new(&arguments.next()?).file_stem().is_some_and(|name| name == COMPLETER);
    let is_asked = is_completer || arguments.next()? == COMPLETE;
    is_asked.then(|| arguments.map(|word| word.to_string_lossy().into_owned()).collect())
}

struct Candidate {
    value: String,
    description: String,
}

impl Candidate {
    fn new(value: impl ToString, description: impl ToString) -> Candidate {
        Candidate { value: value.to_string(), description: description.to_string() }
    }

    fn with_help(value: impl ToString, help: Option<&StyledStr>) -> Candidate {
        Candidate::new(value, help.map(StyledStr::to_string).unwrap_or_default())
    }

    /// Some names may hold any character, and some completion scripts let the shell expand what they are given.
    fn is_plain(&self) -> bool {
        self.value.chars().all(|each| each.is_alphanumeric() || "-_./:@+=,".contains(each))
    }
}

/// The protocol's `N`.
const FILES: u8 = 0;
const NO_SPACE: u8 = 2;
const NO_FILES: u8 = 4;

/// Prints what the last of `words` could become. It never fails: what cannot be found out is not offered.
pub fn answer(mut root: Command, words: &[String]) {
    root.build();
    let line = Line::read(&root, words);
    let (mut candidates, mut directive) = match line.slot {
        Slot::Subcommand => (subcommands(line.command), NO_FILES),
        Slot::Flag => (flags(line.command), NO_FILES),
        Slot::Value(arg) => match (arg.get_possible_values(), Names::taken_by(arg, &line)) {
            (values, _) if !values.is_empty() => {
                let shown = values.iter().filter(|value| !value.is_hide_set());
                (shown.map(|value| Candidate::with_help(value.get_name(), value.get_help())).collect(), NO_FILES)
            }
            (_, Some(names)) => (names.look_up(&line), NO_FILES),
            (_, None) => (Vec::new(), if takes_path(arg) { FILES } else { NO_FILES }),
        },
    };
    candidates.retain(|each| each.value.starts_with(line.partial) && each.is_plain());
    if candidates.iter().any(|each| each.value.ends_with('/')) {
        directive |= NO_SPACE;
    }
    let text = |Candidate { value, description }: &Candidate| match description.as_str() {
        "" => format!("{}{value}\n", printable(line.kept)),
        _ => format!("{}{value}\t{}\n", printable(line.kept), printable(description)),
    };
    let _ = terminal::print(&format!("{}:{directive}\n", candidates.iter().map(text).collect::<String>()));
}

fn subcommands(command: &Command) -> Vec<Candidate> {
    let shown = command.get_subcommands().filter(|each| !each.is_hide_set());
    shown.map(|each| Candidate::with_help(each.get_name(), each.get_about())).collect()
}

fn flags(command: &Command) -> Vec<Candidate> {
    let spellings = |arg: &Arg| {
        let names = [arg.get_long().map(|long| format!("--{long}")), arg.get_short().map(|short| format!("-{short}"))];
        names.map(|name| Some(Candidate::with_help(name?, arg.get_help())))
    };
    command.get_arguments().filter(|arg| !arg.is_hide_set()).flat_map(spellings).flatten().collect()
}

fn takes_path(arg: &Arg) -> bool {
    value_name(arg) == "FILE" || arg.get_value_hint() == ValueHint::AnyPath
}

fn value_name(arg: &Arg) -> &str {
    arg.get_value_names().and_then(<[_]>::first).map_or("", |name| name.as_str())
}
