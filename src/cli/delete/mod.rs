//! `delete`: tears objects down in an order that finishes.

mod preview;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use console::style;

use super::analysis::AnalysisArgs;
use super::selector::SelectorArgs;
use super::session::{GlobalArgs, InputArgs, Session, split_off_kustomizations};
use super::why::source_flags;
use super::write::{Mode, WriteArgs, Writer};
use super::{Exit, prompt, target, terminal};
use crate::model::View;
use crate::model::{Catalog, Gap, Object, ObjectRef, Origin, Snapshot, kinds};
use crate::ownership::Owner;
use crate::packs::deletion::Uninstaller;
use crate::render;
use crate::report::why::Answer;
use crate::rules::Context;
use crate::source::{self, Contents, Scope};
use crate::waits::Explanation;
use crate::waits::deletion::{Teardown, TeardownRequest};
use crate::workflows::teardown::{self, Ending, Halt, Report};
use crate::workflows::{Outcome, Run};

/// Delete objects, a namespace, a CRD or a whole install, in an order that finishes
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard delete -f install.yaml --dry-run=client    Show the waves, and where kubectl would hang
  kubectl extguard delete namespace/shop                      Let the operator in it finish first
  kubectl extguard delete helm/shop/db                        Clear what would hang helm uninstall
  kubectl extguard delete backupbucket/b --include-dependents Delete its entries, then the bucket

It has no undo. If it stops, running it again resumes.")]
pub struct Args {
    /// The objects, or helm/[NAMESPACE/]NAME; without any, choose a namespace or a CRD
    #[arg(value_name = "TYPE/NAME", conflicts_with_all = ["files", "kustomizations"])]
    objects: Vec<String>,
    /// Delete the objects that these manifests name: a file, a folder, or - for stdin
    #[arg(short = 'f', long = "filename", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Delete the objects that `kubectl kustomize` builds from this folder
    #[arg(short = 'k', long = "kustomize", value_name = "DIR")]
    kustomizations: Vec<PathBuf>,
    #[command(flatten)]
    selector: SelectorArgs,
    /// Read folders within folders too
    #[arg(short = 'R', long)]
    recursive: bool,
    /// Leave the paths that end in this pattern out of folders and archives; can be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Also delete what must go first, or what an installer prunes, and was not named
    #[arg(long)]
    include_dependents: bool,
    /// Go ahead though a wave would hang, admission refuses what is not empty yet, or an ExtensionConfig is in use
    #[arg(long)]
    force: bool,
    /// Go ahead though some of what would go could not be listed
    #[arg(long)]
    allow_gaps: bool,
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

impl Args {
    fn names_manifests(&self) -> bool {
        !self.files.is_empty() || !self.kustomizations.is_empty()
    }

    /// Where the cluster is read from.
    fn input(&self) -> InputArgs {
        let (files, kustomizations) = split_off_kustomizations(&self.from);
        let Args { recursive, demo, complete, .. } = *self;
        let exclude = self.exclude.clone();
        InputArgs { files, kustomizations, recursive, exclude, demo, complete, ..InputArgs::default() }
    }
}

pub async fn run(args: Args, global: &GlobalArgs) -> Result<Exit> {
    if args.objects.is_empty() && !args.names_manifests() && !terminal::is_interactive() {
        bail!("name what to delete, as TYPE/NAME or with -f or -k");
    }
    if args.files.iter().chain(&args.from).filter(|path| path.as_os_str() == "-").count() > 1 {
        bail!("standard input can be read only once, and `-` is given twice");
    }
    let session = Session::open(global, &args.input()).await?;
    let mut writer = Writer::open(&session, &args.write).await?.without_report();
    let snapshot = session.read(Scope::Full).await?;
    let result = tear_down(&args, global, &session, &mut writer, snapshot).await;
    writer.finish(result)
}

/// `None` if the user chose nothing.
async fn plan(args: &Args, session: &Session, run: &Run<'_>, snapshot: &mut Snapshot) -> Result<Option<Teardown>> {
    let options = args.analysis.options();
    let mut request = TeardownRequest {
        include_dependents: args.include_dependents,
        force: args.force,
        allow_gaps: args.allow_gaps,
        ..Default::default()
    };
    if let Some((uninstaller, release)) = release(args, session)? {
        let mut plan =
            teardown::plan_before_uninstall(run, snapshot, &options, uninstaller, &release, &request).await?;
        if let Some(uninstall) = &mut plan.uninstall {
            // The installer must reach the same cluster.
            let connection = &session.global().connection;
            if let Some(path) = &connection.kubeconfig {
                uninstall.command.extend(["--kubeconfig".to_owned(), path.display().to_string()]);
            }
            if let Some(context) = &connection.context {
                uninstall.command.extend([uninstaller.context_flag.clone(), context.clone()]);
            }
        }
        return Ok(Some(plan));
    }
    if !args.names_manifests() {
        let Some(objects) = named(args, session, snapshot)? else { return Ok(None) };
        request.objects = objects;
    } else {
        request.manifests = manifests(args, session, snapshot)?;
    }
    Ok(Some(teardown::plan(run, snapshot, &options, &request).await?))
}

/// `helm/[NAMESPACE/]NAME`, or the like for another installer that a pack describes.
fn release<'a>(args: &Args, session: &'a Session) -> Result<Option<(&'a Uninstaller, Owner)>> {
    for uninstaller in session.packs.deletion.uninstallers.iter().rev() {
        let prefix = format!("{}/", uninstaller.installer);
        let Some(installer) = session.packs.ownership.installer(&uninstaller.installer) else { continue };
        let Some(rest) = args.objects.iter().find_map(|word| word.strip_prefix(&prefix)) else { continue };
        if args.objects.len() > 1 || args.selector.is_given() {
            bail!("name one {} by itself, without other objects or -l", installer.title);
        }
        let (namespace, name) = rest.split_once('/').unwrap_or((session.default_namespace(), rest));
        if namespace.is_empty() || name.is_empty() || name.contains('/') {
            bail!("write {prefix}NAME, or {prefix}NAMESPACE/NAME");
        }
        if let Some(flag) = session.namespace().filter(|flag| *flag != namespace) {
            bail!("{prefix}{rest} is not in namespace {flag}, which -n names");
        }
        return Ok(Some((uninstaller, Owner::new(installer, namespace, name))));
    }
    Ok(None)
}

fn manifests(args: &Args, session: &Session, snapshot: &Snapshot) -> Result<Vec<Arc<Object>>> {
    let namespace = session.default_namespace();
    let inputs = args.input().inputs(&args.files, &args.kustomizations, session.global());
    let contents = Contents::read_manifests(&session.source.intake, &inputs)?;
    // Without its kustomization, a manifest can name another object than the one that was installed.
    if let Some(Gap { resource, reason }) = contents.gaps.first() {
        bail!(
            "cannot tell what to delete from {resource}: {reason}\n-k builds a kustomization, and --exclude leaves a file out"
        );
    }
    contents.notes_on_files(session.global().names_in_notes()).iter().for_each(terminal::note);
    let mut manifests = source::settle(contents.objects, &mut Catalog::clone(&snapshot.catalog), namespace);
    manifests.retain(|manifest| args.selector.matches(&manifest.labels));
    if manifests.is_empty() {
        bail!("the files name no object");
    }
    for Object { id, .. } in manifests.iter().map(AsRef::as_ref) {
        if session.namespace().is_some() && !id.namespace.is_empty() && id.namespace != namespace {
            bail!("the manifest of {id} is not in namespace {namespace}, which -n names");
        }
    }
    Ok(manifests)
}

fn named(args: &Args, session: &Session, snapshot: &Snapshot) -> Result<Option<Vec<ObjectRef>>> {
    let (namespace, catalog) = (session.default_namespace(), &snapshot.catalog);
    if args.selector.is_given() {
        return selected(args, snapshot, namespace).map(Some);
    }
    if !args.objects.is_empty() {
        return target::objects(&args.objects, catalog, namespace).map(Some);
    }
    let containers = snapshot.list(&kinds::NAMESPACE, "").chain(snapshot.list(&kinds::CRD, ""));
    let choices: Vec<&ObjectRef> = containers.map(|object| &object.id).collect();
    Ok(prompt::pick("what to delete", &choices)?.and_then(|index| choices.get(index)).map(|id| vec![(*id).clone()]))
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

async fn tear_down(
    args: &Args,
    global: &GlobalArgs,
    session: &Session,
    writer: &mut Writer<'_>,
    mut snapshot: Snapshot,
) -> Result<Exit> {
    let options = args.analysis.options();
    let Some(plan) = plan(args, session, &writer.run, &mut snapshot).await? else { return Ok(Exit::Done) };
    for line in render::teardown::notes(&plan, &snapshot) {
        terminal::note(line);
    }
    let context = session.cluster().map(|cluster| cluster.context_name());
    preview::show(args.write.output, writer.mode, context, &snapshot, &plan)?;
    if writer.mode == Mode::Write && plan.refusal.is_none() && !plan.waves.is_empty() {
        if !snapshot.coverage.gaps.is_empty() {
            terminal::note("warning: what could not be read may hold more dependents.");
        }
        terminal::show(&format!("{}\n", style("This has no undo.").red().bold()));
    }

    let Report { outcome, ending, mut snapshot } =
        teardown::carry_out(&mut writer.run, snapshot, &options, &plan).await?;
    if let Some(Ending::Stopped { halt: Halt::Held { explanation, .. }, .. }) = &ending {
        let answer = |view: &View<'_>| {
            Answer::of_stuck(&Context::new(view, &session.packs, &options), Explanation::clone(explanation))
        };
        let answer = session.analyse(&mut snapshot, answer).await;
        let flags = source_flags(global, &InputArgs::default(), &args.analysis);
        terminal::tell(
            args.write.output,
            &format!(
                "
{}
",
                render::why::answer(&answer, render::Detail::Brief, &flags)
            ),
        )?;
    }
    if let Some(ending) = &ending {
        terminal::show(&render::teardown::ending(ending));
    }
    if outcome == Outcome::Previewed {
        terminal::note("Nothing was deleted (dry run).");
    }
    let exit = writer.exit(&outcome);
    if let Some(uninstall) = &plan.uninstall
        && (outcome.is_success() || matches!(ending, Some(Ending::MadeAgain(_))))
    {
        let text = render::teardown::uninstall(&plan, uninstall, ending.as_ref());
        // A script must not run it: that is the user's own step.
        if writer.mode == Mode::Script { terminal::show(&text) } else { terminal::tell(args.write.output, &text)? }
    }
    Ok(exit)
}
