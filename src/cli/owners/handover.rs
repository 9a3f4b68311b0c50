//! `owners claim`, `owners transfer` and `owners release`.

use std::io;

use anyhow::{Context, Result, bail};

use super::pick::{self, Offer};
use crate::cli::session::{GlobalArgs, InputArgs, Session};
use crate::cli::write::{self, WriteArgs};
use crate::cli::{Exit, target, terminal};
use crate::model::ObjectRef;
use crate::ownership::handover::Request;
use crate::ownership::{Handle, Owner};
use crate::source::Scope;
use crate::workflows::handover::{self, Handover};

/// Give objects that have no owner to one
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard owners claim cm/settings --to ClusterExtension/argocd
  kubectl get cm -l app=web -o name | kubectl extguard owners claim - --to helm/web --yes")]
pub struct ClaimArgs {
    #[command(flatten)]
    to: Recipient,
    #[command(flatten)]
    common: Common,
}

/// Move objects from their owner to another
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard owners transfer      Choose the objects and their new owner
  kubectl extguard owners transfer deploy/web svc/web --to helm/shop/web
  kubectl get cm -l app=web -o name | kubectl extguard owners transfer - --to helm/new --yes")]
pub struct TransferArgs {
    #[command(flatten)]
    to: Recipient,
    #[command(flatten)]
    from: Sender,
    /// Even if the old owner still lists the object, and so may take it back or delete it
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    common: Common,
}

/// Take their owner's marks off objects
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard owners release crd/widgets.example.com
  kubectl extguard owners release cm/settings --from helm/web --dry-run")]
pub struct ReleaseArgs {
    #[command(flatten)]
    from: Sender,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
struct Recipient {
    /// The new owner: ClusterExtension/NAME, BundleDeployment/NAME, helm/RELEASE or helm/NAMESPACE/RELEASE
    #[arg(long, value_name = "KIND/NAME")]
    to: Option<Handle>,
}

#[derive(clap::Args)]
struct Sender {
    /// Refuse unless this is the present owner
    #[arg(long, value_name = "KIND/NAME")]
    from: Option<Handle>,
}

#[derive(clap::Args)]
struct Common {
    /// The objects; - reads their names from stdin. On a terminal, leave them out to choose
    #[arg(value_name = "TYPE/NAME")]
    objects: Vec<String>,
    #[command(flatten)]
    write: WriteArgs,
    #[command(flatten)]
    input: InputArgs,
}

pub async fn claim(args: ClaimArgs, global: &GlobalArgs) -> Result<Exit> {
    let session = Session::open(global, &args.common.input).await?;
    let Some(objects) = objects(&session, &args.common, Offer::Free).await? else { return Ok(Exit::Failed) };
    let Some(to) = recipient(&session, args.to, &objects).await? else { return Ok(Exit::Failed) };
    hand_over(&session, &args.common.write, Handover { objects, request: Request::Claim(to), from: None }).await
}

pub async fn transfer(args: TransferArgs, global: &GlobalArgs) -> Result<Exit> {
    let session = Session::open(global, &args.common.input).await?;
    let Some(objects) = objects(&session, &args.common, Offer::Movable).await? else { return Ok(Exit::Failed) };
    let Some(to) = recipient(&session, args.to, &objects).await? else { return Ok(Exit::Failed) };
    let request = Request::Transfer { to, force: args.force };
    hand_over(&session, &args.common.write, Handover { objects, request, from: args.from.from }).await
}

pub async fn release(args: ReleaseArgs, global: &GlobalArgs) -> Result<Exit> {
    let session = Session::open(global, &args.common.input).await?;
    let Some(objects) = objects(&session, &args.common, Offer::Movable).await? else { return Ok(Exit::Failed) };
    hand_over(&session, &args.common.write, Handover { objects, request: Request::Release, from: args.from.from }).await
}

/// `None` if the user leaves the picker.
async fn objects(session: &Session, args: &Common, offer: Offer) -> Result<Option<Vec<ObjectRef>>> {
    let mut words = args.objects.clone();
    if words.is_empty() {
        return pick::objects(session, offer).await;
    }
    if words.iter().any(|word| word == "-") {
        if args.input.files.iter().chain(&args.input.with).any(|path| path.as_os_str() == "-") {
            bail!("standard input can be read only once, and `-` is given twice");
        }
        let names = io::read_to_string(io::stdin()).context("reading names from standard input")?;
        words.retain(|word| word != "-");
        words.extend(names.split_whitespace().map(str::to_owned));
    }
    if words.is_empty() {
        return Ok(Some(Vec::new()));
    }
    let catalog = session.read(Scope::AsNeeded).await?.catalog;
    let mut objects = target::objects(&words, &catalog, session.default_namespace())?;
    objects.sort();
    objects.dedup();
    Ok(Some(objects))
}

async fn recipient(session: &Session, given: Recipient, objects: &[ObjectRef]) -> Result<Option<Owner>> {
    let handle = match given.to {
        Some(handle) => Some(handle),
        None => pick::owner(session, objects).await?,
    };
    let catalog = session.read(Scope::AsNeeded).await?.catalog;
    let namespace = objects.iter().map(|id| id.namespace.as_str()).find(|namespace| !namespace.is_empty());
    let namespace = namespace.unwrap_or(session.default_namespace());
    Ok(handle.map(|handle| handle.recipient(&session.packs.ownership, &catalog, namespace)).transpose()?)
}

async fn hand_over(session: &Session, args: &WriteArgs, handover: Handover) -> Result<Exit> {
    if handover.objects.is_empty() {
        terminal::note("No objects were named, so there is nothing to do.");
        return Ok(Exit::Done);
    }
    write::run(session, args, async |run| handover::hand_over(run, &handover).await).await
}
