//! The menu that a bare command opens on a terminal.
//!
//! It only lists and asks. Every action is a command line, which goes through the same parser and the same code as
//! one that was typed, and is printed afterwards. So the menu can do nothing that a script cannot.

mod command;
mod extensions;
mod findings;
mod history;
mod owners;
mod roles;
mod webhooks;
mod whatif;

use std::io::IsTerminal;

use anyhow::{Context, Result};
use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches};
use console::style;

use super::prompt::Picker;
use super::session::{GlobalArgs, InputArgs, Session};
use super::{Cli, Exit, terminal};
use crate::render::printable;
use command::CommandLine;
use findings::Findings;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    Findings,
    Extensions,
    Owners,
    Roles,
    Webhooks,
    WhatIf,
    History,
}

const SECTIONS: [(Section, &str, &str); 7] = [
    (Section::Findings, "findings", "What is stuck or will be, and its fixes"),
    (Section::Extensions, "extensions", "Inspect, test and edit Cluster API's ExtensionConfigs"),
    (Section::Owners, "owners", "See who owns an object, and hand it over"),
    (Section::Roles, "roles", "See and change the roles of namespaces"),
    (Section::Webhooks, "webhooks", "What each intercepts and who serves it, the riskiest first"),
    (Section::WhatIf, "whatif", "Whether a drain would finish, and what would stay down"),
    (Section::History, "history", "See and undo what extguard has written"),
];

/// The commands that open their own section when they are given no subcommand.
const FAMILIES: [(Section, &str); 5] = [
    (Section::Extensions, "extensions"),
    (Section::Owners, "owners"),
    (Section::Roles, "roles"),
    (Section::Webhooks, "webhooks"),
    (Section::WhatIf, "whatif"),
];

/// A command line that asks for the menu.
pub struct Request {
    global: GlobalArgs,
    /// `None` for the whole menu.
    section: Option<Section>,
    role_key: String,
}

impl Request {
    /// `Some` if all that the process's arguments lack is a subcommand, and there is a terminal.
    pub fn instead_of(error: &clap::Error) -> Option<Request> {
        let lacks_subcommand =
            matches!(error.kind(), ErrorKind::MissingSubcommand | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand);
        if !lacks_subcommand || !terminal::is_interactive() || !std::io::stdout().is_terminal() {
            return None;
        }
        let lenient = |command: clap::Command| command.subcommand_required(false).arg_required_else_help(false);
        let mut command = lenient(Cli::command());
        for (_, name) in FAMILIES {
            command = command.mut_subcommand(name, lenient);
        }
        let matches = command.try_get_matches().ok()?;
        let global = GlobalArgs::from_arg_matches(&matches).ok()?;
        let section = FAMILIES.iter().find(|(_, name)| matches.subcommand_name() == Some(name));
        let role_key = matches.subcommand_matches("roles").and_then(|roles| roles.get_one::<String>("key"));
        Some(Request {
            global,
            section: section.map(|(section, _)| *section),
            role_key: role_key.map_or(super::roles::DEFAULT_KEY, String::as_str).to_owned(),
        })
    }
}

/// What the sections share.
struct Menu {
    /// As the user gave them, for the commands that are printed.
    flags: GlobalArgs,
    /// The same with the context named, so that switching contexts in another terminal does not move the menu.
    pinned: GlobalArgs,
    role_key: String,
    /// Whether Esc in a section's list ends the program.
    is_one_section: bool,
}

pub async fn run(Request { global, section, role_key }: Request) -> Result<Exit> {
    let mut pinned = global.clone();
    pinned.connection.context = global.connection.options().chosen_context_name().or(pinned.connection.context);
    let menu = Menu { flags: global, pinned, role_key, is_one_section: section.is_some() };
    let result = match section {
        Some(section) => menu.only(section).await,
        None => menu.whole().await,
    };
    result.map(|()| Exit::Done).context("cannot open the menu (--help lists the commands)")
}

impl Menu {
    /// Each list is read through a session of its own, so that it sees kinds that were installed meanwhile.
    async fn session(&self) -> Result<Session> {
        Session::open(&self.pinned, &InputArgs::default()).await
    }

    async fn show_context(&self) -> Result<()> {
        let session = self.session().await?;
        let cluster = session.cluster().context("the menu needs a live cluster")?;
        let context = style(printable(cluster.context_name())).for_stderr().cyan().bold();
        let namespace = session.namespace().map(|name| format!(", namespace {name}")).unwrap_or_default();
        terminal::show(&format!("Context {context} {}\n", printable(format!("({}){namespace}", cluster.server()))));
        Ok(())
    }

    async fn only(&self, section: Section) -> Result<()> {
        self.show_context().await?;
        self.enter(section, &mut None).await
    }

    async fn whole(&self) -> Result<()> {
        let mut findings = Some(Findings::read(self).await?);
        let mut last = Section::Findings;
        loop {
            self.show_context().await?;
            if let Some(findings) = &findings {
                findings.show_summary();
            }
            let mut picker = Picker::new("Open").outermost();
            for (section, name, description) in SECTIONS {
                picker.row(section, [name, description]);
            }
            picker.start_at(|section| *section == last);
            let Some(section) = picker.one()? else { return Ok(()) };
            last = section;
            let runs_before = history::count();
            if let Err(error) = self.enter(section, &mut findings).await {
                terminal::show_error(&error);
            }
            // A count takes a whole read of the cluster, so it is taken again only after a write.
            if section != Section::Findings && history::count() != runs_before {
                findings = Findings::read(self).await.inspect_err(terminal::show_error).ok();
            }
            terminal::show("\n");
        }
    }

    async fn enter(&self, section: Section, findings: &mut Option<Findings>) -> Result<()> {
        match section {
            Section::Findings => findings::browse(self, findings).await,
            Section::Extensions => extensions::browse(self).await,
            Section::Owners => owners::browse(self).await,
            Section::Roles => roles::browse(self).await,
            Section::Webhooks => webhooks::browse(self).await,
            Section::WhatIf => whatif::browse(self).await,
            Section::History => history::browse(self).await,
        }
    }

    /// A section's list.
    fn list<T>(&self, question: &str, headers: &[&str]) -> Picker<T> {
        let picker = Picker::new(question).with_headers(headers);
        if self.is_one_section { picker.outermost() } else { picker }
    }

    /// Runs a command whose output describes what was picked. A failure is shown, and ends nothing.
    async fn describe(&self, command: &CommandLine) -> Option<Exit> {
        command.run(&self.pinned).await.inspect_err(terminal::show_error).ok()
    }

    /// Runs an action, and prints the command that does the same. True if it has succeeded.
    async fn act(&self, command: &CommandLine) -> bool {
        let exit = self.describe(command).await;
        let typed = style(printable(command.as_typed(&self.flags))).for_stderr().green();
        let caveat = if command.has_omissions { ", once you put back what is omitted" } else { "" };
        terminal::show(&format!("As a command{caveat}: {typed}\n\n"));
        exit == Some(Exit::Done)
    }
}
