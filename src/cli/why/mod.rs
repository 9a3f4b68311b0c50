//! `why`: what an object waits for, or would wait for if it were deleted.

mod next;
mod probe;

use std::collections::BTreeSet;

use anyhow::{Context as _, Result, bail};

pub use next::Next;

use super::analysis::{AnalysisArgs, GapArgs};
use super::session::{GlobalArgs, InputArgs, Session};
use super::{Exit, target, terminal};
use crate::api::questions::Missing;
use crate::apply::Api;
use crate::model::prose::count;
use crate::model::{ObjectRef, Origin, Snapshot};
use crate::render::{self, Format};
use crate::rules::Options;
use crate::source::Scope;

use crate::waits::{Explanation, Probes, Verdict};

/// Every probe calls the live webhooks.
const MAX_PROBES: usize = 200;

/// Show what an object waits for, or would wait for if it were deleted now
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard why namespace/shop              Why is it still Terminating?
  kubectl extguard why database/orders -n shop     What would happen if I deleted this?
  kubectl extguard why deploy/web -n shop          Why does it not start?
  kubectl extguard why namespace/shop --probe      Confirm refusals with server-side dry runs

Exit status: 1 if it is stuck, or would be")]
pub struct Args {
    /// The object; without it, choose among those that are being deleted
    #[arg(value_name = "TYPE/NAME", num_args = 0..=2)]
    object: Vec<String>,
    /// Send a dry run of each DELETE and finalizer removal; this calls the webhooks, and stores nothing
    #[arg(long, conflicts_with_all = ["files", "demo", "with"])]
    probe: bool,
    /// The kubeconfig context of the Gardener seed, to follow a backup to its twin there
    #[arg(long, value_name = "NAME")]
    seed_context: Option<String>,
    /// The output format; `name` prints the root causes
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value_t)]
    output: Format,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    analysis: AnalysisArgs,
    #[command(flatten)]
    gaps: GapArgs,
}

pub async fn run(args: Args, global: &GlobalArgs) -> Result<Exit> {
    if args.object.is_empty() && !terminal::is_interactive() {
        bail!("name an object as TYPE/NAME; `kubectl extguard check` lists the deletions that are stuck");
    }
    let (session, options) = (Session::open(global, &args.input).await?, args.analysis.options());
    let mut snapshot = session.read(Scope::Full).await?;
    let Some(id) = choose(&args.object, &snapshot, &session)? else { return Ok(Exit::Done) };
    let mut explanation = ask(&session, &mut snapshot, &options, &id, args.probe)
        .await?
        .with_context(|| format!("{id} does not exist"))?;
    if let Some(context) = &args.seed_context {
        follow(&mut explanation, global, context, &options, &mut snapshot, args.probe).await?;
    }

    match args.output {
        Format::Json | Format::Yaml => terminal::print(&render::document(args.output, "Why", &explanation)?)?,
        Format::Name => terminal::print(&render::names(&explanation.root_causes))?,
        Format::Table | Format::Wide => {
            let next = Next::new(global, &args.input, &args.analysis)
                .steps(&session, &mut snapshot, &options, &explanation)
                .await;
            terminal::print(&(render::why::explanation(&explanation, args.output == Format::Wide) + &next))?;
        }
    }
    Ok(args.gaps.conclude(&snapshot, explanation.verdict == Verdict::Stuck))
}

fn choose(words: &[String], snapshot: &Snapshot, session: &Session) -> Result<Option<ObjectRef>> {
    if !words.is_empty() {
        return match target::objects(words, &snapshot.catalog, session.default_namespace())?.as_slice() {
            [only] => Ok(Some(only.clone())),
            _ => bail!("name one object"),
        };
    }
    let in_scope = |id: &&ObjectRef| session.namespace().is_none_or(|namespace| id.home() == namespace);
    let terminating = snapshot.objects().filter(|object| object.deleted.is_some()).map(|object| &object.id);
    let mut choices: Vec<&ObjectRef> = terminating.filter(in_scope).collect();
    if choices.is_empty() {
        bail!("nothing is being deleted: name an object as TYPE/NAME");
    }
    choices.sort_by_key(|id| !id.namespace.is_empty());
    Ok(terminal::pick("an object that is being deleted", &choices)?
        .and_then(|index| choices.get(index).copied().cloned()))
}

/// `None` if the object does not exist.
pub async fn ask(
    session: &Session,
    snapshot: &mut Snapshot,
    options: &Options,
    id: &ObjectRef,
    probe: bool,
) -> Result<Option<Explanation>> {
    let explanation = explain(session, snapshot, options, id, &Probes::new()).await?;
    let (Some(first), Some(connection)) = (&explanation, session.connection().filter(|_| probe)) else {
        return Ok(explanation);
    };
    let mut seen = BTreeSet::new();
    let suspects = first.causes.iter().flat_map(|root| &root.holds).filter(|id| first.writes.contains(id));
    let objects = suspects.chain(&first.writes).filter(|id| seen.insert(*id)).filter_map(|id| snapshot.get(id));
    let mut objects: Vec<_> = objects.map(AsRef::as_ref).collect();
    if objects.len() > MAX_PROBES {
        terminal::note(format!("Probing the first {MAX_PROBES} of {} objects.", objects.len()));
        objects.truncate(MAX_PROBES);
    }
    let probes = probe::probe(Api(connection), &objects).await;
    let refused = probes.values().flatten().count();
    terminal::note(format!("Sent {}; refused: {refused}.", count(probes.len(), "dry run")));
    explain(session, snapshot, options, id, &probes).await
}

async fn explain(
    session: &Session,
    snapshot: &mut Snapshot,
    options: &Options,
    id: &ObjectRef,
    probes: &Probes,
) -> Result<Option<Explanation>> {
    match session.with_progress(session.questions(options).explain(snapshot, id, probes)).await {
        Ok(explanation) => Ok(Some(explanation)),
        Err(Missing::Absent) => Ok(None),
        Err(Missing::Unseen) if snapshot.coverage.origin == Origin::Cluster => bail!("{id} could not be read"),
        Err(Missing::Unseen) => bail!("{id} is not in the files"),
    }
}

/// The other cluster is read in full, since a twin's controller can be anywhere in it.
async fn follow(
    explanation: &mut Explanation,
    global: &GlobalArgs,
    context: &str,
    options: &Options,
    here: &mut Snapshot,
    probe: bool,
) -> Result<()> {
    let mut global = global.clone();
    (global.connection, global.namespace) = (global.connection.for_context(context), None);
    let session =
        Session::open(&global, &InputArgs::default()).await.with_context(|| format!("cannot use context {context}"))?;
    if explanation.trails.is_empty() {
        return Ok(());
    }
    let mut snapshot = session.read(Scope::Full).await?;
    for (twin, _) in explanation.trails.clone() {
        if snapshot.lacks_kind(&twin.group_kind()) {
            bail!("context {context} is not a seed: it has no kind {}", twin.group_kind());
        }
        let there = ask(&session, &mut snapshot, options, &twin, probe).await?;
        explanation.follow(&twin, context, there);
    }
    for gap in &snapshot.coverage.gaps {
        here.coverage.record_gap(format!("{} in cluster {context}", gap.resource), &gap.reason);
    }
    Ok(())
}
