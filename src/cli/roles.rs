//! `roles`: namespace roles, and what changing one does to admission and to a cold start.

use anyhow::{Result, bail};

use super::analysis::{AnalysisArgs, GapArgs};
use super::selector::SelectorArgs;
use super::session::{GlobalArgs, InputArgs, Session};
use super::write::{self, WriteArgs};
use super::{Exit, terminal};
use crate::model::{LabelSelector, Text, names};
use crate::render::{self, Format};
use crate::report::roles::{NamespaceRole, Roles};
use crate::source::Scope;
use crate::workflows::roles::{self, RoleChange};

/// Show and change namespace roles, with their effect on webhooks and on a cold start
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard roles list
  kubectl extguard roles set registry extension
  kubectl extguard roles unset registry")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// The label that holds the role
    #[arg(long, global = true, default_value = "gardener.cloud/role", value_parser = label_key)]
    key: String,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List each namespace's role, and the fail-closed webhooks that intercept its pods
    #[command(
        after_help = "Examples:\n  kubectl extguard roles list\n  kubectl extguard roles list --key istio-injection"
    )]
    List(ListArgs),
    /// Give a namespace a role
    #[command(after_help = "Examples:
  kubectl extguard roles set registry extension --dry-run=client   See what it would do
  kubectl extguard roles set registry extension --yes")]
    Set {
        #[arg(id = "name", value_name = "NAMESPACE")]
        name: Option<String>,
        #[arg(value_parser = label_value)]
        role: Option<String>,
        /// Replace the role that it has
        #[arg(long)]
        overwrite: bool,
        #[command(flatten)]
        edit: EditArgs,
    },
    /// Take a namespace's role away
    #[command(after_help = "Examples:\n  kubectl extguard roles unset registry")]
    Unset {
        #[arg(id = "name", value_name = "NAMESPACE")]
        name: Option<String>,
        #[command(flatten)]
        edit: EditArgs,
    },
}

#[derive(clap::Args)]
struct ListArgs {
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    selector: SelectorArgs,
    /// Output format
    #[arg(short, long, value_enum, default_value = "table")]
    output: Format,
    /// Leave out the table's first line
    #[arg(long)]
    no_headers: bool,
    #[command(flatten)]
    gaps: GapArgs,
}

#[derive(clap::Args)]
struct EditArgs {
    /// Go ahead even if that closes a cold-start cycle
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    write: WriteArgs,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    analysis: AnalysisArgs,
}

pub async fn run(args: Args, global: &GlobalArgs) -> Result<Exit> {
    let (name, role, overwrite, edit) = match args.command {
        Command::List(list_args) => return list(&list_args, &args.key, global).await,
        Command::Set { name, role, overwrite, edit } => (name, Some(role), overwrite, edit),
        Command::Unset { name, edit } => (name, None, true, edit),
    };
    let session = Session::open(global, &edit.input).await?;
    let Some(namespace) = namespace_to_edit(&session, name, &args.key).await? else { return Ok(Exit::Failed) };
    let role = role.map(|role| role.map_or_else(ask_for_role, Ok)).transpose()?;
    let change = RoleChange { namespace, key: args.key, role, overwrite, force: edit.force };
    let options = edit.analysis.options();
    write::run(&session, &edit.write, async |run| roles::change(run, &change, &options).await).await
}

async fn namespace_to_edit(session: &Session, name: Option<String>, key: &str) -> Result<Option<Text>> {
    if let Some(name) = name {
        let bare = ["namespace/", "namespaces/", "ns/"].iter().find_map(|kind| name.strip_prefix(kind));
        return Ok(Some(bare.unwrap_or(&name).into()));
    }
    let mut snapshot = session.read(Scope::AsNeeded).await?;
    let rows =
        session.analyse(&mut snapshot, |view| Roles::of(view, key, None, &LabelSelector::default())).await.namespaces;
    let line = |row: &NamespaceRole| format!("{}  {}", row.namespace, row.role.as_deref().unwrap_or_default());
    let picked = terminal::pick("the namespace", &rows.iter().map(line).collect::<Vec<String>>())?;
    Ok(picked.and_then(|index| rows.get(index)).map(|row| row.namespace.clone()))
}

fn ask_for_role() -> Result<String> {
    if !terminal::is_interactive() {
        bail!("the role is missing, and there is no terminal to ask on");
    }
    let is_valid = |text: &String| label_value(text).map(drop);
    Ok(dialoguer::Input::new().with_prompt("Role").validate_with(is_valid).interact_text()?)
}

async fn list(args: &ListArgs, key: &str, global: &GlobalArgs) -> Result<Exit> {
    let session = Session::open(global, &args.input).await?;
    let mut snapshot = session.read(Scope::AsNeeded).await?;
    let labels = args.selector.get().unwrap_or_default();
    let roles = session.analyse(&mut snapshot, |view| Roles::of(view, key, session.namespace(), &labels)).await;
    match args.output {
        Format::Table | Format::Wide if roles.namespaces.is_empty() => terminal::note("No namespaces found"),
        Format::Table | Format::Wide => terminal::print(&render::roles::table(&roles).render(!args.no_headers))?,
        Format::Name => terminal::print(&render::roles::names(&roles))?,
        Format::Json | Format::Yaml => terminal::print(&render::document(args.output, "Roles", &roles)?)?,
    }
    Ok(args.gaps.conclude(&snapshot, false))
}

fn label_key(text: &str) -> Result<String, &'static str> {
    names::is_label_key(text).then(|| text.to_owned()).ok_or("not a valid label key")
}

fn label_value(text: &str) -> Result<String, &'static str> {
    let why = "a role is at most 63 letters, digits, '-', '_' and '.', and begins and ends with a letter or digit";
    (!text.is_empty() && names::is_label_value(text)).then(|| text.to_owned()).ok_or(why)
}
