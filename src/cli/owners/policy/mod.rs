//! `owners policy`.

mod install;
mod probe;
mod status;

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::json;

use install::{install, uninstall};
use status::status;

use crate::cli::session::{GlobalArgs, InputArgs, Session};
use crate::cli::write::WriteArgs;
use crate::cli::{Exit, terminal};
use crate::model::prose::listing;
use crate::model::{Depth, Object, View, kinds};
use crate::ownership::policy::{self, Mode, Policy};
use crate::packs::ownership::Ownership;
use crate::render::{Format, findings};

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
    mode: Mode,
    #[command(flatten)]
    guarded: Guarded,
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
            let manifests = wanted.guarded.policy(&global.load_packs()?.ownership)?.manifests(wanted.mode);
            terminal::print(&if output == "json" {
                serde_json::to_string_pretty(&json!({"apiVersion": "v1", "kind": "List", "items": manifests}))? + "\n"
            } else {
                manifests.iter().map(serde_saphyr::to_string).collect::<Result<Vec<String>, _>>()?.join("---\n")
            })?;
            Ok(Exit::Done)
        }
        Command::Install { wanted, write } => {
            let policy = wanted.guarded.policy(&global.load_packs()?.ownership)?;
            install(&Session::open(global, &InputArgs::default()).await?, &policy, wanted.mode, &write).await
        }
        Command::Uninstall { guarded, write } => {
            let policy = guarded.policy(&global.load_packs()?.ownership)?;
            uninstall(&Session::open(global, &InputArgs::default()).await?, &policy, &write).await
        }
        Command::Status { output, input } => status(&Session::open(global, &input).await?, output).await,
    }
}

/// The single-owner policies, then their bindings.
fn ours<'a>(view: &View<'a>) -> Result<Vec<&'a Arc<Object>>> {
    let kinds = [kinds::POLICY, kinds::POLICY_BINDING];
    let all: Vec<_> = kinds.iter().flat_map(|kind| view.list(kind, "", Depth::SelectedFields)).collect();
    if view.is_of_cluster() && view.snapshot.lacks_kind(&kinds::POLICY) {
        bail!("this cluster has no ValidatingAdmissionPolicy; that takes Kubernetes 1.30 or later");
    } else if view.is_of_cluster() && !kinds.iter().all(|kind| view.snapshot.covers(kind, "")) {
        bail!("cannot tell what is installed\n{}", findings::gaps(&view.snapshot.coverage.gaps).join("\n"));
    }
    Ok(all.into_iter().filter(|object| policy::is_ours(&object.id)).collect())
}
