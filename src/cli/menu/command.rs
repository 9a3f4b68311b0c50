//! A command line that the menu has put together.

use anyhow::Result;
use clap::Parser;

use crate::cli::session::GlobalArgs;
use crate::cli::{Cli, Exit, analysis};
use crate::model::prose::shell;

#[derive(Clone)]
pub struct CommandLine {
    words: Vec<String>,
    /// The same, without what may be a credential.
    shown: Vec<String>,
    pub has_omissions: bool,
}

impl CommandLine {
    pub fn new<T: ToString>(words: impl IntoIterator<Item = T>) -> CommandLine {
        let words: Vec<String> = words.into_iter().map(|word| word.to_string()).collect();
        CommandLine { shown: words.clone(), words, has_omissions: false }
    }

    pub fn flag(self, name: &str, value: &str) -> CommandLine {
        self.flag_shown_as(name, value, value)
    }

    pub fn flag_shown_as(mut self, name: &str, value: &str, shown: &str) -> CommandLine {
        self.has_omissions |= shown != value;
        // As a word of its own, a value that begins with a dash would be taken for a flag.
        self.words.push(format!("{name}={value}"));
        if shown.starts_with('-') {
            self.shown.push(format!("{name}={shown}"));
        } else {
            self.shown.extend([name.to_owned(), shown.to_owned()]);
        }
        self
    }

    /// Adds nothing for an object that is in no namespace.
    pub fn in_namespace(self, namespace: &str) -> CommandLine {
        if namespace.is_empty() { self } else { self.flag("-n", namespace) }
    }

    /// Of the global flags, only `-n` comes from this command line.
    pub async fn run(&self, global: &GlobalArgs) -> Result<Exit> {
        let mut cli =
            Cli::try_parse_from(["kubectl-extguard"].into_iter().chain(self.words.iter().map(String::as_str)))?;
        cli.global = GlobalArgs { namespace: cli.global.namespace, ..global.clone() };
        Box::pin(crate::cli::run(cli)).await
    }

    /// With the flags that lead it to the same cluster, as the same user, with the same packs.
    pub fn as_typed(&self, global: &GlobalArgs) -> String {
        let mut words: Vec<String> = ["kubectl", "extguard"].map(String::from).into();
        words.extend_from_slice(&self.shown);
        words.extend(analysis::cluster_flags(global));
        let connection = &global.connection;
        for (name, value) in [("--user", &connection.user), ("--as", &connection.as_user)] {
            words.extend(value.iter().flat_map(|value| [name.to_owned(), value.clone()]));
        }
        words.extend(connection.as_group.iter().flat_map(|group| ["--as-group".to_owned(), group.clone()]));
        words.extend(global.packs.iter().flat_map(|pack| ["--pack".to_owned(), pack.display().to_string()]));
        shell(words)
    }
}
