//! `extensions edit`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::Value;

use super::{Offer, guide, name_or_pick, syntax};
use crate::cli::selector;
use crate::cli::session::{GlobalArgs, InputArgs, Session};
use crate::cli::write::{self, WriteArgs};
use crate::cli::{Exit, terminal};
use crate::source::Scope;
use crate::workflows::extensions::{self, Edits, find, read_bundle};

/// Change a config, with a diff and the Clusters that gain or lose hooks
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard extensions edit    Be asked what to change
  kubectl extguard extensions edit backup-hooks --service backup/hooks:9443 --ca-file ca.pem
  kubectl extguard extensions edit backup-hooks --namespace-selector tier=gold --set zone=a")]
pub struct Args {
    /// The config's name; on a terminal you can pick one
    #[arg(value_parser = syntax::name)]
    name: Option<String>,
    /// Call this https URL
    #[arg(long, conflicts_with = "service")]
    url: Option<String>,
    /// Call this Service
    #[arg(long, value_name = "NAMESPACE/NAME[:PORT][/PATH]", value_parser = syntax::service)]
    service: Option<Value>,
    /// Verify the server with the certificates in this PEM file
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Call it only for Clusters in namespaces with these labels; '' for all
    #[arg(long, value_name = "SELECTOR", value_parser = selector::parse)]
    namespace_selector: Option<Value>,
    /// Set one of the settings that are sent with each call; can be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = syntax::setting)]
    set: Vec<(String, String)>,
    /// Remove a setting; can be repeated
    #[arg(long, value_name = "KEY")]
    unset: Vec<String>,
    #[command(flatten)]
    write: WriteArgs,
    #[command(flatten)]
    input: InputArgs,
}

pub async fn run(args: Args, global: &GlobalArgs) -> Result<Exit> {
    let Args { name, url, service, ca_file, namespace_selector, set, unset, write, input } = args;
    let ca_bundle = ca_file.as_deref().map(read_bundle).transpose()?;
    let mut edits = Edits { url, service, ca_bundle, namespace_selector, set, unset };
    if edits == Edits::default() && !terminal::is_interactive() {
        bail!("say what to change: --url, --service, --ca-file, --namespace-selector, --set or --unset");
    }
    let session = Session::open(global, &input).await?;
    let Some(name) = name_or_pick(&session, name, Offer::All).await? else { return Ok(Exit::Failed) };
    if edits == Edits::default() {
        let mut snapshot = session.read(Scope::AsNeeded).await?;
        let config = session.analyse(&mut snapshot, |view| find(view, &name)).await?;
        let Some(answers) = guide::ask(&config)? else { return Ok(Exit::Failed) };
        edits = answers.edits().map_err(anyhow::Error::msg)?;
    }
    write::run(&session, &write, async |run| extensions::edit(run, &name, &edits).await).await
}
