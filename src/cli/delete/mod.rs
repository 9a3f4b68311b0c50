//! `delete`: tears objects down in an order that finishes.

mod preview;
mod waves;

use std::path::PathBuf;

use anyhow::{Result, bail};
use console::style;

use super::analysis::AnalysisArgs;
use super::session::{GlobalArgs, InputArgs, Session};
use super::why::Next;
use super::why::probe::probe;
use super::write::{self, Mode, WriteArgs, Writer};
use super::{Exit, target, terminal};
use crate::deletion::{self, Root, Teardown};
use crate::model::prose::{count, kubectl, listing};
use crate::model::{Depth, Object, ObjectRef, Presence, Snapshot, View, kinds};
use crate::output::{self, Format};
use crate::rules::{Context, Options};
use crate::source::{self, Scope};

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
    /// Read folders within folders too
    #[arg(short = 'R', long)]
    recursive: bool,
    /// Also delete what must go first and was not named
    #[arg(long)]
    include_dependents: bool,
    /// Plan for the cluster in this dump or snapshot, and write nothing
    #[arg(long, value_name = "FILE")]
    from: Vec<PathBuf>,
    /// The files of --from hold the whole cluster
    #[arg(long, requires = "from")]
    complete: bool,
    /// Plan for a built-in snapshot of a troubled cluster
    #[arg(long, conflicts_with = "from")]
    demo: bool,
    /// The format of the plan; all but `table` and `wide` need --dry-run=client
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value_t)]
    output: Format,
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
    let only_prints = matches!(args.write.mode(&session), Mode::Script | Mode::ClientDryRun);
    if !only_prints && !matches!(args.output, Format::Table | Format::Wide) {
        bail!("this output format prints a plan: add --dry-run=client");
    }
    let mut writer = Writer::open(&session, &args.write).await?.without_undo();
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
        let ids: Vec<ObjectRef> = manifests.iter().map(|object| object.id.clone()).collect();
        let is_outside =
            |id: &&ObjectRef| session.namespace().is_some_and(|own| !id.namespace.is_empty() && id.namespace != own);
        match ids.iter().find(is_outside) {
            Some(id) => bail!("the manifest of {id} is not in namespace {namespace}, which -n names"),
            None if ids.is_empty() => bail!("the files name no object"),
            None => return Ok(Some(ids)),
        }
    }
    if !args.objects.is_empty() {
        return target::objects(&args.objects, catalog, namespace).map(Some);
    }
    let containers = snapshot.list(&kinds::NAMESPACE, "").chain(snapshot.list(&kinds::CRD, ""));
    let choices: Vec<&ObjectRef> = containers.map(|object| &object.id).collect();
    Ok(terminal::pick("what to delete", &choices)?.and_then(|index| choices.get(index)).map(|id| vec![(*id).clone()]))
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
    output::findings::gaps(&snapshot.coverage.gaps).iter().for_each(terminal::note);
    if !outlook.unreadable.is_empty() {
        bail!("{} could not be read, so nothing was deleted", listing(&outlook.unreadable, 3));
    }
    if !outlook.absent.is_empty() {
        terminal::note(format!("Not found, so gone already or misspelt: {}", listing(&outlook.absent, 3)));
    }
    let refusal = preview::refusal(teardown, args.include_dependents, args.output == Format::Wide);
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
    if let Some(answers) = foreseen_refusal(session, teardown).await {
        return Ok(write::refuse("the server would not let these go, so nothing was deleted.", &answers));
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

/// Emptying a namespace that may not go, or clearing the way for an object that lacks its confirmation, would do harm
/// and no good. Other refusals may well end with the earlier waves.
async fn foreseen_refusal(session: &Session, teardown: &Teardown) -> Option<Vec<String>> {
    let members = || teardown.waves.iter().flat_map(|wave| &wave.members).map(AsRef::as_ref);
    let annotation = |object: &Object| deletion::unconfirmed(&session.packs, object);
    let is_suspect = |object: &&Object| {
        annotation(object).is_some() || (object.id.is(&kinds::NAMESPACE) && object.deleted.is_none())
    };
    let suspects: Vec<&Object> = members().filter(is_suspect).collect();
    let answers = probe(session.cluster()?, &suspects).await;
    let removes_policies = members().any(|object| object.id.group == kinds::POLICY.group);
    let line = |object: &&Object| {
        let answer = answers.get(&object.id)?.as_ref()?;
        let line = format!("{}: {answer}", object.id);
        match annotation(object) {
            Some(key) => answer.contains(key).then(|| {
                let command = kubectl("annotate", &object.id, &[&format!("{key}=true")]);
                vec![line, format!("  If it is meant to go, confirm that yourself: {command}")]
            }),
            None => (!answer.contains("webhook \"") && !removes_policies).then_some(vec![line]),
        }
    };
    let lines: Vec<String> = suspects.iter().filter_map(line).flatten().collect();
    (!lines.is_empty()).then_some(lines)
}
