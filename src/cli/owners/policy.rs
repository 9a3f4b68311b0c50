//! `owners policy`.

use anyhow::{Context, Result, anyhow};
use serde_json::json;

use crate::cli::session::{GlobalArgs, InputArgs, Session};
use crate::cli::write::{WriteArgs, Writer};
use crate::cli::{Exit, terminal};
use crate::model::prose::{count, listing};
use crate::model::{View, kinds};
use crate::ownership::Records;
use crate::ownership::policy::{self, Mode, Policy};
use crate::packs::ownership::Ownership;
use crate::render::Detail;
use crate::render::owners::{self, Policies};
use crate::render::{Format, findings, names, printable};
use crate::report::owners::Claimed;
use crate::source::Scope;
use crate::workflows::{self, Error, Outcome};

/// Manage the admission policy that keeps an object with one owner
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard owners policy install --mode warn     Try it out on OLM's labels
  kubectl extguard owners policy install                 Enforce it
  kubectl extguard owners policy print --for rukpak      Keep it in Git instead
  kubectl extguard owners policy print --label example.com/owner")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print the policy and its binding
    #[command(after_help = "Examples:\n  kubectl extguard owners policy print > single-owner.yaml")]
    Print {
        #[command(flatten)]
        wanted: Wanted,
        /// The output format
        #[arg(short, long, value_parser = ["yaml", "json"], default_value = "yaml", value_name = "FORMAT")]
        output: String,
    },
    /// List existing conflicts, install or update the policy, and wait until it is in force
    #[command(after_help = "Examples:\n  kubectl extguard owners policy install --mode warn")]
    Install {
        #[command(flatten)]
        wanted: Wanted,
        #[command(flatten)]
        write: WriteArgs,
    },
    /// Show the installed policies, and test each with a dry-run write; exits 1 unless all are in force
    #[command(after_help = "Examples:\n  kubectl extguard owners policy status -o json")]
    Status {
        /// The output format
        #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
        output: Format,
        #[command(flatten)]
        input: InputArgs,
    },
    /// Remove the policy and its binding, and wait until it is lifted
    #[command(after_help = "Examples:\n  kubectl extguard owners policy uninstall --for rukpak")]
    Uninstall {
        #[command(flatten)]
        guarded: Guarded,
        #[command(flatten)]
        write: WriteArgs,
    },
}

#[derive(clap::Args)]
struct Wanted {
    /// What happens to a write that changes an owner without a hand-over
    #[arg(long, value_enum, default_value = "deny")]
    mode: ModeFlag,
    #[command(flatten)]
    guarded: Guarded,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ModeFlag {
    /// Refuse the write
    Deny,
    /// Let it through, and warn the writer
    Warn,
    /// Let it through, and note it in the audit log only
    Audit,
}

impl From<ModeFlag> for Mode {
    fn from(flag: ModeFlag) -> Mode {
        match flag {
            ModeFlag::Deny => Mode::Deny,
            ModeFlag::Warn => Mode::Warn,
            ModeFlag::Audit => Mode::Audit,
        }
    }
}

#[derive(clap::Args)]
struct Guarded {
    /// Whose owner labels to guard: olm, rukpak, or another installer of a pack
    #[arg(long = "for", value_name = "INSTALLER", default_value = policy::DEFAULT_INSTALLER, conflicts_with = "label")]
    installer: String,
    /// Guard this label, which holds the owner's name, instead
    #[arg(long, value_name = "KEY")]
    label: Option<String>,
    /// Also guard this label, which holds the owner's kind
    #[arg(long, value_name = "KEY", requires = "label")]
    kind_label: Option<String>,
}

impl Guarded {
    fn policy(&self, ownership: &Ownership) -> Result<Policy> {
        let policy = match &self.label {
            Some(label) => Policy::for_label(ownership, label, self.kind_label.as_deref()),
            None => {
                let found = ownership.installers.iter().find(|installer| installer.is_called(&self.installer));
                let names = || listing(ownership.installers.iter().map(|installer| &installer.name), usize::MAX);
                let found = found.with_context(|| format!("{:?} is none of {}", self.installer, names()))?;
                Policy::for_installer(ownership, found)
            }
        };
        policy.map_err(|error| anyhow!(error))
    }
}

pub async fn run(args: Args, global: &GlobalArgs) -> Result<Exit> {
    match args.command {
        Command::Print { wanted, output } => {
            let manifests = wanted.guarded.policy(&global.load_packs()?.ownership)?.manifests(wanted.mode.into());
            terminal::print(&if output == "json" {
                serde_json::to_string_pretty(&json!({"apiVersion": "v1", "kind": "List", "items": manifests}))? + "\n"
            } else {
                manifests.iter().map(serde_saphyr::to_string).collect::<Result<Vec<String>, _>>()?.join("---\n")
            })?;
            Ok(Exit::Done)
        }
        Command::Install { wanted, write } => {
            let policy = wanted.guarded.policy(&global.load_packs()?.ownership)?;
            install(&Session::open(global, &InputArgs::default()).await?, &policy, wanted.mode.into(), &write).await
        }
        Command::Uninstall { guarded, write } => {
            let policy = guarded.policy(&global.load_packs()?.ownership)?;
            uninstall(&Session::open(global, &InputArgs::default()).await?, &policy, &write).await
        }
        Command::Status { output, input } => status(&Session::open(global, &input).await?, output).await,
    }
}

async fn install(session: &Session, policy: &Policy, mode: Mode, args: &WriteArgs) -> Result<Exit> {
    list_conflicts(session).await?;
    let mut writer = Writer::open(session, args).await?;
    let outcome = workflows::policy::install(&mut writer.run, policy, mode).await;
    finish(writer, outcome, args, &format!("{} is in force, in mode {}", policy.name, mode.name()))
}

async fn uninstall(session: &Session, policy: &Policy, args: &WriteArgs) -> Result<Exit> {
    let mut writer = Writer::open(session, args).await?;
    let outcome = workflows::policy::uninstall(&mut writer.run, policy).await;
    finish(writer, outcome, args, &format!("{} is lifted", policy.name))
}

/// `proven` is what success has shown.
fn finish(writer: Writer<'_>, outcome: Result<Outcome, Error>, args: &WriteArgs, proven: &str) -> Result<Exit> {
    let result = outcome.map_err(Into::into).and_then(|outcome| {
        let exit = writer.exit(&outcome);
        if exit == Exit::Done && writer.run.writes() {
            terminal::tell(args.output, &format!("{}: a dry-run write has shown it.\n", printable(proven)))?;
        }
        Ok(exit)
    });
    writer.finish(result)
}

async fn list_conflicts(session: &Session) -> Result<()> {
    let mut snapshot = session.read(Scope::Full).await?;
    let find = |view: &View| Records::read(view, &session.packs.ownership).cases(|case| case.verdict.is_conflict());
    let conflicts = session.analyse(&mut snapshot, find).await;
    if conflicts.is_empty() {
        let scope = if snapshot.coverage.gaps.is_empty() { "" } else { " in what could be read" };
        terminal::note(format!("No existing conflicts{scope}."));
    } else {
        let objects = count(conflicts.len(), "object");
        terminal::note(format!("Existing conflicts, over {objects}. The policy ends none, and may block one side:"));
        let conflicts: Vec<Claimed> = conflicts.iter().map(Claimed::of).collect();
        terminal::show(&terminal::table(&owners::table(&conflicts, Detail::Brief), true));
    }
    for gap in findings::gaps(&snapshot.coverage.gaps) {
        terminal::note(gap);
    }
    Ok(())
}

async fn status(session: &Session, format: Format) -> Result<Exit> {
    let policies = workflows::policy::status(session.environment()).await?;
    let exit = if policies.is_empty() || policies.iter().any(|policy| policy.enforced == Some(false)) {
        Exit::Failed
    } else if session.cluster().is_some() && policies.iter().any(|policy| policy.enforced.is_none()) {
        Exit::Gaps
    } else {
        Exit::Done
    };
    if policies.is_empty() {
        terminal::note(
            "The single-owner policy is not installed. To install it: kubectl extguard owners policy install",
        );
    }
    terminal::print_as(
        format,
        &match format {
            Format::Json | Format::Yaml => session.document(format, "OwnershipPolicyList", &Policies { policies })?,
            Format::Name => names(policies.iter().map(|it| kinds::POLICY.object("", &it.name))),
            _ if policies.is_empty() => String::new(),
            Format::Table | Format::Wide => owners::policies(&policies),
        },
    )?;
    Ok(exit)
}
