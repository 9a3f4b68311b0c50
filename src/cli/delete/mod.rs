//! `delete`: tears objects down in an order that finishes.

mod preflight;
mod preview;
mod waves;

use std::path::PathBuf;

use anyhow::{Result, bail};
use console::style;

use super::analysis::AnalysisArgs;
use super::selector::SelectorArgs;
use super::session::{GlobalArgs, InputArgs, Session};
use super::why::Next;
use super::write::{self, Mode, WriteArgs, Writer};
use super::{Exit, target, terminal};
use crate::model::prose::{count, listing};
use crate::model::{Depth, ObjectRef, Origin, Presence, Snapshot, View, kinds};
use crate::render;
use crate::rules::{Context, Options};
use crate::source::{self, Scope};
use crate::waits::deletion::{self, Root, Teardown};

/// Delete objects, a namespace, a CRD or a whole install, in an order that finishes
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard delete -f install.yaml --dry-run=client    Show the waves, and where kubectl would hang
  kubectl extguard delete namespace/shop                      Let the operator in it finish first
  kubectl extguard delete backupbucket/b --include-dependents Delete its entries, then the bucket

It has no undo. If it stops, running it again resumes.")]
pub struct Args {
    /// The objects; without any, choose a namespace or a CRD
    #[arg(value_name = "TYPE/NAME", conflicts_with = "files")]
    objects: Vec<String>,
    /// Delete the objects that these manifests name: a file, a folder, or - for stdin
    #[arg(short = 'f', long = "filename", value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    selector: SelectorArgs,
    /// Read folders within folders too
    #[arg(short = 'R', long)]
    recursive: bool,
    /// Also delete what must go first and was not named
    #[arg(long)]
    include_dependents: bool,
    /// Go ahead though admission refuses a namespace or CRD that is not empty yet, or an ExtensionConfig is in use
    #[arg(long)]
    force: bool,
    /// Plan for the cluster in this dump or snapshot, and write nothing
    #[arg(long, value_name = "FILE")]
    from: Vec<PathBuf>,
    /// The files of --from hold the whole cluster
    #[arg(long, requires = "from")]
    complete: bool,
    /// Plan for a built-in snapshot of a troubled cluster
    #[arg(long, conflicts_with = "from")]
    demo: bool,
    #[command(flatten)]
    write: WriteArgs,
    #[command(flatten)]
    analysis: AnalysisArgs,
}

/// What a request comes to in the cluster as it is now.
struct Outlook {
    teardown: Teardown,
    /// What would hold the objects if all were deleted at once.
    hazards: Vec<Root>,
    absent: Vec<ObjectRef>,
    unreadable: Vec<ObjectRef>,
}

pub async fn run(args: Args, global: &GlobalArgs) -> Result<Exit> {
    if args.objects.is_empty() && args.files.is_empty() && !terminal::is_interactive() {
        bail!("name what to delete, as TYPE/NAME or with -f");
    }
    if args.files.iter().chain(&args.from).filter(|path| path.as_os_str() == "-").count() > 1 {
        bail!("standard input can be read only once, and `-` is given twice");
    }
    let Args { recursive, demo, complete, .. } = args;
    let input = InputArgs { files: args.from.clone(), recursive, demo, complete, with: Vec::new() };
    let session = Session::open(global, &input).await?;
    let mut writer = Writer::open(&session, &args.write).await?.without_undo().without_report();
    let mut snapshot = session.read(Scope::Full).await?;
    let Some(requested) = requested(&args, &session, &snapshot)? else { return Ok(Exit::Done) };
    writer = writer.titled(&format!("Delete {}", listing(&requested, 2)));
    let result = tear_down(&args, global, &session, &mut writer, &mut snapshot, &requested).await;
    writer.finish(result)
}

fn requested(args: &Args, session: &Session, snapshot: &Snapshot) -> Result<Option<Vec<ObjectRef>>> {
    let (namespace, catalog) = (session.default_namespace(), &snapshot.catalog);
    if !args.files.is_empty() {
        let manifests =
            source::read_manifests(&session.source.intake, &args.files, args.recursive, namespace, catalog)?;
        let ids: Vec<ObjectRef> =
            manifests.iter().filter(|each| args.selector.matches(&each.labels)).map(|each| each.id.clone()).collect();
        let is_outside =
            |id: &&ObjectRef| session.namespace().is_some_and(|own| !id.namespace.is_empty() && id.namespace != own);
        match ids.iter().find(is_outside) {
            Some(id) => bail!("the manifest of {id} is not in namespace {namespace}, which -n names"),
            None if ids.is_empty() => bail!("the files name no object"),
            None => return Ok(Some(ids)),
        }
    }
    if args.selector.is_given() {
        return selected(args, snapshot, namespace).map(Some);
    }
    if !args.objects.is_empty() {
        return target::objects(&args.objects, catalog, namespace).map(Some);
    }
    let containers = snapshot.list(&kinds::NAMESPACE, "").chain(snapshot.list(&kinds::CRD, ""));
    let choices: Vec<&ObjectRef> = containers.map(|object| &object.id).collect();
    Ok(terminal::pick("what to delete", &choices)?.and_then(|index| choices.get(index)).map(|id| vec![(*id).clone()]))
}

/// `TYPE[,TYPE...] -l SELECTOR`.
fn selected(args: &Args, snapshot: &Snapshot, namespace: &str) -> Result<Vec<ObjectRef>> {
    let types = match args.objects.as_slice() {
        [types] if !types.contains('/') => types,
        _ => bail!("-l takes types and no names, as in: delete deployments,services -l app=web"),
    };
    let mut ids = Vec::new();
    for name in types.split(',') {
        let resource = target::resource(name, &snapshot.catalog)?;
        let within = if resource.namespaced { namespace } else { "" };
        if snapshot.coverage.origin == Origin::Cluster && !snapshot.covers(&resource.kind, within) {
            bail!("{} could not be listed, so nothing was deleted", resource.qualified_plural());
        }
        let objects = snapshot.list(&resource.kind, within).filter(|each| args.selector.matches(&each.labels));
        ids.extend(objects.map(|each| each.id.clone()));
    }
    Ok(ids)
}

fn outlook(
    view: &View,
    session: &Session,
    options: &Options,
    requested: &[ObjectRef],
    include_dependents: bool,
) -> Outlook {
    let (mut found, mut absent, mut unreadable) = (Vec::new(), Vec::new(), Vec::new());
    for id in requested {
        match view.find(id, Depth::Metadata) {
            Presence::Found(object) => found.push(object),
            Presence::Unknown if view.is_of_cluster() => unreadable.push(id.clone()),
            Presence::Absent | Presence::Unknown => absent.push(id.clone()),
        }
    }
    let setting = Context::new(view, &session.packs, options).for_deletion();
    let teardown = Teardown::of(&setting, &found, include_dependents);
    Outlook { teardown, hazards: deletion::hazards(&setting, &found), absent, unreadable }
}

async fn tear_down(
    args: &Args,
    global: &GlobalArgs,
    session: &Session,
    writer: &mut Writer<'_>,
    snapshot: &mut Snapshot,
    requested: &[ObjectRef],
) -> Result<Exit> {
    let options = args.analysis.options();
    let outlook =
        session.analyse(snapshot, |view| outlook(view, session, &options, requested, args.include_dependents)).await;
    let teardown = &outlook.teardown;
    render::findings::gaps(&snapshot.coverage.gaps).iter().for_each(terminal::note);
    if !outlook.unreadable.is_empty() {
        bail!("{} could not be read, so nothing was deleted", listing(&outlook.unreadable, 3));
    }
    if !outlook.absent.is_empty() {
        terminal::note(format!("Not found, so gone already or misspelt: {}", listing(&outlook.absent, 3)));
    }
    let refusal = preview::refusal(teardown, args);
    preview::show(args, session, writer.mode, snapshot, &outlook, refusal.is_some())?;
    if let Some(refusal) = refusal {
        terminal::show(&refusal);
        return Ok(Exit::Failed);
    }
    if teardown.waves.is_empty() {
        terminal::note("Nothing to delete.");
        return Ok(Exit::Done);
    }
    if matches!(writer.mode, Mode::Script | Mode::ClientDryRun) {
        terminal::note("Nothing was deleted (dry run).");
        return Ok(Exit::Done);
    }
    if let Some(cluster) = session.cluster() {
        let obstacles = preflight::obstacles(cluster, &session.packs, teardown, args.force).await;
        if !obstacles.is_empty() {
            return Ok(write::refuse("the server would not let these go, so nothing was deleted.", &obstacles));
        }
    }
    if writer.mode == Mode::ServerDryRun {
        return Ok(waves::rehearse(writer, snapshot, teardown).await);
    }
    if !snapshot.coverage.gaps.is_empty() {
        terminal::note("warning: what could not be read may hold more dependents.");
    }
    terminal::show(&format!("{}\n", style("This has no undo.").red().bold()));
    let members = teardown.waves.iter().map(|wave| wave.members.len()).sum();
    if !writer
        .confirm(&format!("Delete {} in {}", count(members, "object"), count(teardown.waves.len(), "wave")), None)?
    {
        return Ok(Exit::Failed);
    }
    let next = Next::new(global, &InputArgs::default(), &args.analysis);
    waves::Run { args, session, options: &options, next }.all(writer, snapshot, outlook.teardown).await
}
