//! `extensions edit`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::Value;

use super::edits::{Edits, read_bundle};
use super::{find, guide, name_or_pick, syntax};
use crate::backends::certificate::Bundle;
use crate::cli::selector;
use crate::cli::session::{GlobalArgs, InputArgs, Session};
use crate::cli::write::{self, Decision, Proposal, WriteArgs};
use crate::cli::{Exit, terminal};
use crate::cluster_api::{self, Config, Handler, RuntimeExtensions};
use crate::model::prose::{count, listing};
use crate::model::{ObjectRef, View};
use crate::plan::{self, Plan, Safety, Step};
use crate::source::Scope;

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
    let Some(name) = name_or_pick(&session, name, |_| true).await? else { return Ok(Exit::Failed) };
    if edits == Edits::default() {
        let mut snapshot = session.read(Scope::AsNeeded).await?;
        let config = session.analyse(&mut snapshot, |view| find(view, &name)).await?;
        let Some(answers) = guide::ask(&config)? else { return Ok(Exit::Failed) };
        edits = answers;
    }
    write::run(&session, &write, Scope::AsNeeded, |view| decide(view, &name, &edits)).await
}

fn decide(view: &View, name: &str, edits: &Edits) -> Result<Decision> {
    let config = find(view, name)?;
    let changes = edits.changes(&config)?;
    if changes.is_empty() {
        return Ok(Decision::Nothing(format!("{} is already so: nothing to change.", config.id())));
    }
    let plan = Plan::of([Step::edit(&config.object, changes)]);
    let copy = plan::simulate(view.snapshot, &plan, view.now);
    let after = View::new(&copy, view.now);
    let mut notes = Vec::new();
    if edits.namespace_selector.is_some() {
        notes.extend(reach(view, &after, &config));
    }
    let moves = edits.url.is_some() || edits.service.is_some() || edits.ca_bundle.is_some();
    let edited = find(&after, name)?;
    let flaw = edited.endpoint().and_then(|at| Bundle::of(edited.client_config()).flaw(&at, true, view.now));
    notes.extend(flaw.filter(|_| moves && edited.ca_secret().is_none()).map(|flaw| format!("its caBundle {flaw}")));
    let dead = edited.endpoint().map(|at| (crate::backends::health(&after, &at), at)).filter(|(it, _)| it.is_dead());
    notes.extend(dead.map(|(health, at)| format!("{at} {}: the controller could not restart", health.predicate())));
    if config.is_paused() {
        notes.push("it is paused: the controller keeps to the old values until it is resumed, or restarts".into());
    } else if moves {
        notes.push(format!(
            "it takes effect once discovery succeeds; test that: kubectl extguard extensions probe {name}"
        ));
    } else if RuntimeExtensions::of(view).troubles.contains_key(name) {
        notes.push("its discovery fails, and the controller keeps to the old values until that succeeds".into());
    }
    after.into_needs().into_iter().for_each(|need| view.need(need));
    Ok(Decision::Write(Proposal::new(Safety::Reversible, format!("Edit {}", config.id()), plan).noting(notes)))
}

/// Which Clusters gain or lose its hooks.
fn reach(before: &View, after: &View, config: &Config) -> Vec<String> {
    let dependents = |view: &View| -> Vec<ObjectRef> {
        let runtime = RuntimeExtensions::of(view);
        let clusters = runtime.registry.config(config.name()).map(|config| runtime.dependents(view, config));
        clusters.into_iter().flatten().map(|cluster| cluster.id.clone()).collect()
    };
    let (old, new) = (dependents(before), dependents(after));
    let hooks: std::collections::BTreeSet<&str> = config.handlers.iter().map(|each: &Handler| &*each.hook).collect();
    let line = |verb: &str, these: &[ObjectRef], others: &[ObjectRef]| {
        let clusters: Vec<&ObjectRef> = these.iter().filter(|id| others.binary_search(id).is_err()).collect();
        let verb = if clusters.len() == 1 { format!("{verb}s") } else { verb.to_owned() };
        let (number, hooks) = (count(clusters.len(), "Cluster"), listing(&hooks, 6));
        (!clusters.is_empty()).then(|| format!("{number} {verb} its hooks ({hooks}): {}", listing(clusters, 20)))
    };
    let mut lines: Vec<String> = line("gain", &new, &old).into_iter().chain(line("lose", &old, &new)).collect();
    let runtime = RuntimeExtensions::of(before);
    let users = runtime.references_to(config.name()).flat_map(|(class, _)| runtime.users_of(&class.id));
    let broken: std::collections::BTreeSet<&ObjectRef> =
        users.map(|(cluster, _)| &cluster.id).filter(|id| old.contains(id) && !new.contains(id)).collect();
    if !broken.is_empty() {
        lines.push(format!("{} will fail to reconcile: the class names its handlers", listing(broken, 20)));
    }
    if !before.snapshot.covers(&cluster_api::CLUSTER, "") {
        lines.push("not every Cluster was read, so others may gain or lose its hooks".into());
    } else if lines.is_empty() {
        lines.push("no Cluster gains or loses a hook".into());
    }
    lines
}
