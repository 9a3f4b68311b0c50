//! `roles`: namespace roles, and what changing one does to admission and to a cold start.

pub mod pick;

use anyhow::{Result, bail};

use super::analysis::{AnalysisArgs, GapArgs};
use super::selector::SelectorArgs;
use super::session::{GlobalArgs, InputArgs, Session};
use super::write::{self, WriteArgs};
use super::{Exit, terminal};
use crate::model::{LabelSelector, Text, names};
use crate::render::{self, Format};
use crate::report::roles::Roles;
use crate::source::Scope;
use crate::workflows::roles::{self, RoleChange};
use pick::Offer;

pub const DEFAULT_KEY: &str = "gardener.cloud/role";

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
    #[arg(long, global = true, default_value = DEFAULT_KEY, value_parser = label_key)]
    key: String,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List each namespace's role, and the fail-closed webhooks that intercept its pods
    #[command(
        after_help = "Examples:\n  kubectl extguard roles list\n  kubectl extguard roles list --key istio-injection"
    )]
    #[command(alias = "ls")]
    List(ListArgs),
    /// Show a namespace's role, what that switches on, and the webhooks that its pods must pass
    #[command(aliases = ["show", "get"], after_help = "Examples:\n  kubectl extguard roles describe registry")]
    Describe(DescribeArgs),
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
struct DescribeArgs {
    /// The namespace; on a terminal you can pick one
    #[arg(value_name = "NAMESPACE")]
    name: Option<String>,
    #[command(flatten)]
    input: InputArgs,
    /// Output format
    #[arg(short, long, value_enum, default_value = "table")]
    output: Format,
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
    let key = args.key;
    match args.command {
        Command::List(args) => list(&args, &key, global).await,
        Command::Describe(args) => describe(args, &key, global).await,
        Command::Set { name, role, overwrite, edit } => {
            let session = Session::open(global, &edit.input).await?;
            let Some(namespace) = name_or_pick(&session, name, &key, Offer::All).await? else {
                return Ok(Exit::Failed);
            };
            // Whoever picks a role has seen the one that it replaces.
            let overwrite = overwrite || role.is_none();
            let role = match role {
                Some(role) => Some(role),
                None => pick::role(&session, &namespace, &key).await?,
            };
            if role.is_none() {
                return Ok(Exit::Failed);
            }
            change(&session, &edit, RoleChange { namespace, key, role, overwrite, force: edit.force }).await
        }
        Command::Unset { name, edit } => {
            let session = Session::open(global, &edit.input).await?;
            let picked = name_or_pick(&session, name, &key, Offer::WithRole).await?;
            let Some(namespace) = picked else { return Ok(Exit::Failed) };
            change(&session, &edit, RoleChange { namespace, key, role: None, overwrite: true, force: edit.force }).await
        }
    }
}

async fn change(session: &Session, args: &EditArgs, change: RoleChange) -> Result<Exit> {
    let options = args.analysis.options();
    write::run(session, &args.write, async |run| roles::change(run, &change, &options).await).await
}

async fn name_or_pick(session: &Session, name: Option<String>, key: &str, offer: Offer) -> Result<Option<Text>> {
    let Some(name) = name else { return pick::namespace(session, key, offer).await };
    let bare = ["namespace/", "namespaces/", "ns/"].iter().find_map(|kind| name.strip_prefix(kind));
    Ok(Some(bare.unwrap_or(&name).into()))
}

async fn describe(args: DescribeArgs, key: &str, global: &GlobalArgs) -> Result<Exit> {
    let session = Session::open(global, &args.input).await?;
    let name = args.name.or(session.namespace().map(str::to_owned));
    let Some(name) = name_or_pick(&session, name, key, Offer::All).await? else { return Ok(Exit::Failed) };
    let mut snapshot = session.read(Scope::AsNeeded).await?;
    let all = LabelSelector::default();
    let roles = session.analyse(&mut snapshot, |view| Roles::of(view, key, Some(&name), &all)).await;
    let Some(namespace) = roles.namespaces.first() else {
        render::findings::gaps(&roles.gaps).iter().for_each(terminal::note);
        bail!("namespace {name} was not found");
    };
    let effects = namespace.role.as_ref().map(|role| session.packs.startup.role_effects(key, role));
    let text = match args.output {
        Format::Table | Format::Wide => render::roles::description(&roles, namespace, &effects.unwrap_or_default()),
        Format::Name => render::roles::names(&roles),
        Format::Json | Format::Yaml => session.document(args.output, "Roles", &roles)?,
    };
    terminal::print_as(args.output, &text)?;
    Ok(args.gaps.conclude(&snapshot, false))
}

async fn list(args: &ListArgs, key: &str, global: &GlobalArgs) -> Result<Exit> {
    let session = Session::open(global, &args.input).await?;
    let mut snapshot = session.read(Scope::AsNeeded).await?;
    let labels = args.selector.get().unwrap_or_default();
    let roles = session.analyse(&mut snapshot, |view| Roles::of(view, key, session.namespace(), &labels)).await;
    match args.output {
        Format::Table | Format::Wide if roles.namespaces.is_empty() => terminal::note("No namespaces found"),
        Format::Table | Format::Wide => {
            terminal::say(&terminal::table(&render::roles::table(&roles), !args.no_headers))?
        }
        Format::Name => terminal::print(&render::roles::names(&roles))?,
        Format::Json | Format::Yaml => terminal::print(&session.document(args.output, "Roles", &roles)?)?,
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
