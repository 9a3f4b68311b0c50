//! `owners claim`, `owners transfer` and `owners release`.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;

use anyhow::{Context, Result, bail};

use super::handle::Handle;
use super::pick;
use crate::cli::session::{GlobalArgs, InputArgs, Session};
use crate::cli::write::{self, Decision, Proposal, WriteArgs};
use crate::cli::{Exit, target, terminal};
use crate::model::prose::{count, listing};
use crate::model::{Depth, ObjectRef, Presence, View};
use crate::ownership::handover::{self, Request};
use crate::ownership::{Case, Owner, Records, Standing, Verdict, marks};
use crate::plan::{Plan, Safety};
use crate::render::findings;
use crate::source::Scope;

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
  kubectl extguard owners transfer      Choose the object and its new owner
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
    /// The objects; - reads their names from stdin. On a terminal, leave them out to choose one
    #[arg(value_name = "TYPE/NAME")]
    objects: Vec<String>,
    #[command(flatten)]
    write: WriteArgs,
    #[command(flatten)]
    input: InputArgs,
}

pub async fn claim(args: ClaimArgs, global: &GlobalArgs) -> Result<Exit> {
    let session = Session::open(global, &args.common.input).await?;
    let is_free = |case: &Case| case.verdict == Verdict::Unowned && !is_the_systems(&case.id);
    let Some(objects) = objects(&session, &args.common, is_free).await? else { return Ok(Exit::Failed) };
    let Some(to) = recipient(&session, args.to, &objects).await? else { return Ok(Exit::Failed) };
    Job::new(&session, objects, Request::Claim(to), None).run(&args.common.write).await
}

pub async fn transfer(args: TransferArgs, global: &GlobalArgs) -> Result<Exit> {
    let session = Session::open(global, &args.common.input).await?;
    let Some(objects) = objects(&session, &args.common, can_move).await? else { return Ok(Exit::Failed) };
    let Some(to) = recipient(&session, args.to, &objects).await? else { return Ok(Exit::Failed) };
    let request = Request::Transfer { to, force: args.force };
    Job::new(&session, objects, request, args.from.from).run(&args.common.write).await
}

pub async fn release(args: ReleaseArgs, global: &GlobalArgs) -> Result<Exit> {
    let session = Session::open(global, &args.common.input).await?;
    let Some(objects) = objects(&session, &args.common, can_move).await? else { return Ok(Exit::Failed) };
    Job::new(&session, objects, Request::Release, args.from.from).run(&args.common.write).await
}

fn can_move(case: &Case) -> bool {
    case.claims.iter().any(|claim| {
        claim.is_exclusive()
            && claim.is_marked()
            && (claim.owner.installer.hand_over || claim.standing == Standing::Stale)
    })
}

/// What every cluster has hundreds of would bury the rest of a picker.
fn is_the_systems(id: &ObjectRef) -> bool {
    id.name.starts_with("system:") || id.name == "kube-root-ca.crt" || id.home().starts_with("kube-")
}

/// `None` if the user leaves the picker.
async fn objects(session: &Session, args: &Common, fits: impl Fn(&Case) -> bool) -> Result<Option<Vec<ObjectRef>>> {
    let mut words = args.objects.clone();
    if words.is_empty() {
        return Ok(pick::object(session, fits).await?.map(|case| vec![case.id]));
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
    handle.map(|handle| handle.recipient(&session.packs.ownership, &catalog, namespace)).transpose()
}

struct Job<'a> {
    session: &'a Session,
    objects: Vec<ObjectRef>,
    request: Request,
    from: Option<Handle>,
    /// The marks that each object had when it was first read. Whoever loses a race must not rob the winner.
    first_seen: RefCell<BTreeMap<ObjectRef, Vec<Owner>>>,
}

impl<'a> Job<'a> {
    fn new(session: &'a Session, objects: Vec<ObjectRef>, request: Request, from: Option<Handle>) -> Job<'a> {
        Job { session, objects, request, from, first_seen: RefCell::default() }
    }

    async fn run(&self, args: &WriteArgs) -> Result<Exit> {
        if self.objects.is_empty() {
            terminal::note("No objects were named, so there is nothing to do.");
            return Ok(Exit::Done);
        }
        write::run(self.session, args, Scope::AsNeeded, |view| self.decide(view)).await
    }

    /// One refusal stops all: half a set of objects is worse than none.
    fn decide(&self, view: &View) -> Result<Decision> {
        let records = Records::read(view, &self.session.packs.ownership);
        let found: Vec<Presence> = self.objects.iter().map(|id| view.find(id, Depth::Metadata)).collect();
        for (id, presence) in self.objects.iter().zip(found) {
            match presence {
                Presence::Found(_) => {}
                Presence::Absent => bail!("{id} does not exist"),
                Presence::Unknown if self.session.cluster().is_none() => bail!("{id} is not in these files"),
                Presence::Unknown => {
                    bail!("cannot read {id}\n{}", findings::gaps(&view.snapshot.coverage.gaps).join("\n"))
                }
            }
        }
        let (mut steps, mut from, mut warnings, mut refusals) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for case in self.objects.iter().map(|id| records.case(id)) {
            match self.plan(&records, &case) {
                Ok(handover) => {
                    steps.extend(handover.step);
                    from.extend(handover.from);
                    warnings.extend(handover.warnings.into_iter().map(|warning| format!("warning: {warning}")));
                }
                Err(refusal) => refusals.push(refusal),
            }
        }
        if !refusals.is_empty() {
            return Ok(match <[String; 1]>::try_from(refusals) {
                Ok([only]) => Decision::Refuse(only),
                Err(several) => Decision::RefuseFor("nothing was changed, because".into(), several),
            });
        }
        let name = |ids: Vec<&ObjectRef>| match ids[..] {
            [only] => only.to_string(),
            _ => count(ids.len(), "object"),
        };
        if steps.is_empty() {
            let owner = self.request.target().map_or("no owner's marks".into(), |to| format!("the marks of {to}"));
            let has = if self.objects.len() == 1 { "has" } else { "have" };
            return Ok(Decision::Nothing(format!(
                "Nothing to do: {} {has} {owner}.",
                name(self.objects.iter().collect())
            )));
        }
        from.sort();
        from.dedup();
        let what = name(steps.iter().map(|step| &step.target).collect());
        let summary = match &self.request {
            Request::Release => format!("Release {what} from {}", listing(&from, 2)),
            Request::Transfer { to, .. } if !from.is_empty() => {
                format!("Transfer {what} from {} to {to}", listing(&from, 2))
            }
            Request::Claim(to) | Request::Transfer { to, .. } => format!("Claim {what} for {to}"),
        };
        let gaps = findings::gaps(&view.snapshot.coverage.gaps);
        warnings.extend(gaps.into_iter().map(|gap| format!("warning: a claim may have been missed. {gap}")));
        Ok(Decision::Write(Proposal::new(Safety::Reversible, summary, Plan::of(steps)).noting(warnings)))
    }

    fn plan(&self, records: &Records, case: &Case) -> Result<handover::Handover, String> {
        let marked = case.object.as_deref().map(|object| marks::read(records.ownership, object)).unwrap_or_default();
        let has_moved =
            *self.first_seen.borrow_mut().entry(case.id.clone()).or_insert_with(|| marked.clone()) != marked;
        let handover = handover::plan(records, case, &self.request)?;
        let now = if marked.is_empty() { "nobody".into() } else { listing(&marked, 3) };
        match &self.from {
            _ if handover.step.is_none() => Ok(handover),
            _ if has_moved => Err(format!("{} has changed hands meanwhile, and now belongs to {now}", case.id)),
            Some(from) if !marked.iter().any(|owner| from.names(owner)) => {
                Err(format!("{} belongs to {now}, not to {from}", case.id))
            }
            _ => Ok(handover),
        }
    }
}
