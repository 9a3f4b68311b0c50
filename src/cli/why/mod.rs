//! `why`: what an object waits for, or would wait for if it were deleted.

mod subject;

use anyhow::{Context as _, Result, bail};

use super::analysis::{AnalysisArgs, GapArgs, fix_command};
use super::session::{GlobalArgs, InputArgs, Session};
use super::{Exit, terminal};
use crate::apply::Api;
use crate::model::prose::shell;
use crate::model::{Snapshot, View};
use crate::render::why::SourceFlags;
use crate::render::{self, Detail, Format};
use crate::report::why::{self, Answer, Target, Unanswerable};
use crate::rules::{Context, Options};
use crate::source::{Scope, Vicinity};
use crate::waits::{Explanation, Probes, Question, Verdict};
use crate::workflows::dry_runs;

/// Show why something does not work or does not go, or what its deletion would wait for
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard why deploy/web -n shop          Why does it not start?
  kubectl extguard why namespace/shop              Why is it still Terminating?
  kubectl extguard why database/orders -n shop     What would happen if I deleted this?
  kubectl extguard why webhook/gate.example.com    Why does it not answer?
  kubectl extguard why helm/shop/web               What is wrong with this release?
  kubectl extguard why --error -                   What is behind the message that I paste?
  kubectl extguard why namespace/shop --probe      Confirm refusals with server-side dry runs

Exit status: 1 if it is stuck, or would be")]
pub struct Args {
    /// An object, a finding's id, webhook/NAME or helm/[NAMESPACE/]NAME; without it, choose among the deletions
    #[arg(value_name = "TYPE/NAME", num_args = 0..=2)]
    object: Vec<String>,
    /// Ask this, whatever state the object is in
    #[arg(long, value_enum)]
    question: Option<QuestionFlag>,
    /// Explain an error message from kubectl, Helm or an Event; - reads it from standard input
    #[arg(long, value_name = "TEXT", conflicts_with_all = ["object", "question"], allow_hyphen_values = true)]
    error: Option<String>,
    /// Send a dry run of each DELETE and finalizer removal; this calls the webhooks, and stores nothing
    #[arg(long, conflicts_with_all = ["stored", "demo", "with"])]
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

#[derive(Clone, Copy, clap::ValueEnum)]
enum QuestionFlag {
    /// Why does it not start, or not work?
    Start,
    /// What does its deletion wait for, or would it?
    Deletion,
}

pub async fn run(args: Args, global: &GlobalArgs) -> Result<Exit> {
    if args.object.is_empty() && args.error.is_none() && !terminal::is_interactive() {
        bail!("name an object as TYPE/NAME; `kubectl extguard check` lists the deletions that are stuck");
    }
    let reads_stdin = args.input.files.iter().chain(&args.input.with).any(|path| path.as_os_str() == "-");
    if reads_stdin && args.error.as_deref() == Some("-") {
        bail!("standard input can hold the message or the objects, but not both");
    }
    let error: Option<String> = args.error.as_deref().map(subject::error_text).transpose()?;
    let mut session = Session::open(global, &args.input).await?;
    let mut snapshot = session.read(Scope::Full).await?;
    let target: Target = if let Some(text) = &error {
        subject::of_error(text, &snapshot, &session)?
    } else if !args.object.is_empty() {
        subject::of_words(&args.object, &snapshot, &session)?
    } else if let Some(picked) = subject::picked(&snapshot, &session)? {
        picked
    } else {
        return Ok(Exit::Done);
    };
    if let Target::Object(id) = &target {
        session.source.vicinity = snapshot.get(id).and_then(|object| Vicinity::of(object));
    }
    let mut answer = ask(&session, &mut snapshot, &args, &target).await?;
    if let Some(context) = &args.seed_context {
        follow(&mut answer.explanation, global, context, &args, &mut snapshot).await?;
    }

    let flags = source_flags(global, &args.input, &args.analysis);
    if args.output.is_for_people() {
        session.name_the_cluster();
    }
    terminal::print_as(
        args.output,
        &match args.output {
            Format::Json | Format::Yaml => session.document(args.output, "Why", &answer)?,
            Format::Name => render::names(&answer.explanation.root_causes),
            Format::Table => render::why::answer(&answer, Detail::Brief, &flags),
            Format::Wide => render::why::answer(&answer, Detail::Wide, &flags),
        },
    )?;
    if let Some(unread @ 1..) = session.source.vicinity.as_ref().map(Vicinity::left_unread) {
        terminal::note(format!(
            "{unread} releases in other namespaces were not read. `check` finds a claim of theirs."
        ));
    }
    Ok(args.gaps.conclude(&snapshot, answer.explanation.verdict == Verdict::Stuck))
}

pub fn source_flags(global: &GlobalArgs, input: &InputArgs, analysis: &AnalysisArgs) -> SourceFlags {
    let flags = |input| fix_command(global, input, analysis).trim_start_matches("kubectl extguard fix").to_owned();
    let from = input
        .files
        .iter()
        .chain(&input.kustomizations)
        .map(|path| format!(" --from {}", shell([path.to_string_lossy()])));
    let rest = InputArgs {
        files: Vec::new(),
        kustomizations: Vec::new(),
        stdin_filename: None,
        with: Vec::new(),
        release: None,
        without: Vec::new(),
        ..input.clone()
    };
    SourceFlags { reading: flags(input), deleting: from.collect::<String>() + &flags(&rest) }
}

async fn ask(session: &Session, snapshot: &mut Snapshot, args: &Args, target: &Target) -> Result<Answer, Unanswerable> {
    let options: Options = args.analysis.options();
    let question = args.question.map(|flag| match flag {
        QuestionFlag::Start => Question::Start,
        QuestionFlag::Deletion => Question::Deletion,
    });
    let answer_with = |view: &View<'_>, probes: &Probes| {
        why::answer(&Context::new(view, &session.packs, &options), target, question, probes)
    };
    let answer = session.analyse(snapshot, |view| answer_with(view, &Probes::new())).await?;
    match session.connection() {
        Some(connection) if args.probe => {
            let runs = dry_runs::send(Api(connection), snapshot, &answer.explanation).await;
            render::why::dry_runs(&runs).iter().for_each(terminal::note);
            session.analyse(snapshot, |view| answer_with(view, &runs.answers)).await
        }
        _ => Ok(answer),
    }
}

/// The other cluster is read in full, since a twin's controller can be anywhere in it.
async fn follow(
    explanation: &mut Explanation,
    global: &GlobalArgs,
    context: &str,
    args: &Args,
    here: &mut Snapshot,
) -> Result<()> {
    let mut global = global.clone();
    global.connection = global.connection.for_context(context);
    global.namespace = None;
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
        let there = match ask(&session, &mut snapshot, args, &Target::Object(twin.clone())).await {
            Ok(answer) => Some(answer.explanation),
            Err(Unanswerable::Absent(_)) => None,
            Err(other) => return Err(other.into()),
        };
        explanation.follow(&twin, context, there);
    }
    for gap in &snapshot.coverage.gaps {
        here.coverage.record_gap(format!("{} in cluster {context}", gap.resource), &gap.reason);
    }
    Ok(())
}
