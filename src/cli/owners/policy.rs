//! `owners policy`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail};
use serde_json::{Value, json};

use super::probe::{self, Answer};
use crate::cli::session::{GlobalArgs, InputArgs, Session};
use crate::cli::write::{self, Decision, Proposal, WriteArgs, Writer};
use crate::cli::{Exit, terminal};
use crate::model::prose::{count, listing};
use crate::model::{Depth, Json, Object, View, kinds};
use crate::output::owners::{self, Policies, PolicyStatus};
use crate::output::{Format, document, findings, printable};
use crate::ownership::Records;
use crate::ownership::policy::{self, Mode, Policy};
use crate::packs::ownership::Ownership;
use crate::plan::patch::holds;
use crate::plan::{Action, Change, FieldPath, Plan, Safety, Step};
use crate::source::Scope;

/// The API server needs about a second, so even `--wait=0` waits this long.
const LEAST_PATIENCE: Duration = Duration::from_secs(10);

/// Manage the admission policy that keeps an object with one owner
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard owners policy install --mode warn     Try it out on OLM's labels
  kubectl extguard owners policy install                 Enforce it
  kubectl extguard owners policy print --for rukpak      Keep it in Git instead
  kubectl extguard owners policy print --label example.com/owner")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print the policy and its binding
    #[command(after_help = "Examples:\n  kubectl extguard owners policy print > single-owner.yaml")]
    Print {
        #[command(flatten)]
        wanted: Wanted,
        /// The output format
        #[arg(short, long, value_parser = ["yaml", "json"], default_value = "yaml", value_name = "FORMAT")]
        output: String,
    },
    /// List existing conflicts, install or update the policy, and wait until it is in force
    #[command(after_help = "Examples:\n  kubectl extguard owners policy install --mode warn")]
    Install {
        #[command(flatten)]
        wanted: Wanted,
        #[command(flatten)]
        write: WriteArgs,
    },
    /// Show the installed policies, and test each with a dry-run write; exits 1 unless all are in force
    #[command(after_help = "Examples:\n  kubectl extguard owners policy status -o json")]
    Status {
        /// The output format
        #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
        output: Format,
        #[command(flatten)]
        input: InputArgs,
    },
    /// Remove the policy and its binding, and wait until it is lifted
    #[command(after_help = "Examples:\n  kubectl extguard owners policy uninstall --for rukpak")]
    Uninstall {
        #[command(flatten)]
        guarded: Guarded,
        #[command(flatten)]
        write: WriteArgs,
    },
}

#[derive(clap::Args)]
struct Wanted {
    /// What happens to a write that changes an owner without a hand-over
    #[arg(long, value_enum, default_value = "deny")]
    mode: Mode,
    #[command(flatten)]
    guarded: Guarded,
}

#[derive(clap::Args)]
struct Guarded {
    /// Whose owner labels to guard: olm, rukpak, or another installer of a pack
    #[arg(long = "for", value_name = "INSTALLER", default_value = policy::DEFAULT_INSTALLER, conflicts_with = "label")]
    installer: String,
    /// Guard this label, which holds the owner's name, instead
    #[arg(long, value_name = "KEY")]
    label: Option<String>,
    /// Also guard this label, which holds the owner's kind
    #[arg(long, value_name = "KEY", requires = "label")]
    kind_label: Option<String>,
}

impl Guarded {
    fn policy(&self, ownership: &Ownership) -> Result<Policy> {
        let policy = match &self.label {
            Some(label) => Policy::for_label(ownership, label, self.kind_label.as_deref()),
            None => {
                let found = ownership.installers.iter().find(|installer| installer.is_called(&self.installer));
                let names = || listing(ownership.installers.iter().map(|installer| &installer.name), usize::MAX);
                let found = found.with_context(|| format!("{:?} is none of {}", self.installer, names()))?;
                Policy::for_installer(ownership, found)
            }
        };
        policy.map_err(|error| anyhow!(error))
    }
}

pub async fn run(args: Args, global: &GlobalArgs) -> Result<Exit> {
    match args.command {
        Command::Print { wanted, output } => {
            let manifests = wanted.guarded.policy(&global.load_packs()?.ownership)?.manifests(wanted.mode);
            terminal::print(&if output == "json" {
                serde_json::to_string_pretty(&json!({"apiVersion": "v1", "kind": "List", "items": manifests}))? + "\n"
            } else {
                manifests.iter().map(serde_saphyr::to_string).collect::<Result<Vec<String>, _>>()?.join("---\n")
            })?;
            Ok(Exit::Done)
        }
        Command::Install { wanted, write } => {
            let policy = wanted.guarded.policy(&global.load_packs()?.ownership)?;
            install(&Session::open(global, &InputArgs::default()).await?, &policy, wanted.mode, &write).await
        }
        Command::Uninstall { guarded, write } => {
            let policy = guarded.policy(&global.load_packs()?.ownership)?;
            uninstall(&Session::open(global, &InputArgs::default()).await?, &policy, &write).await
        }
        Command::Status { output, input } => status(&Session::open(global, &input).await?, output).await,
    }
}

async fn install(session: &Session, policy: &Policy, mode: Mode, args: &WriteArgs) -> Result<Exit> {
    list_conflicts(session).await?;
    let manifests = policy.manifests(mode);
    let planner = |view: &View| {
        let mut present = installed(view, &policy.name)?;
        let mut steps = Vec::new();
        for manifest in &manifests {
            let wanted = Object::from_json(manifest, Depth::Whole).context("the policy has no name")?;
            match present.iter().position(|each| each.id == wanted.id).map(|index| present.remove(index)) {
                Some(old) if holds(Some(manifest.at("spec")), Some(old.json().at("spec"))) => {}
                Some(old) => steps.push(Step::edit(old, changes(old, manifest.at("spec")))),
                None => steps.push(Step::create(wanted.id, "v1", manifest.clone())),
            }
        }
        steps.extend(present.iter().map(|old| Step::on(old, Action::Delete)));
        if steps.is_empty() {
            return Ok(Decision::Nothing(format!("{} is installed already.", policy.name)));
        }
        let summary = format!("Install the single-owner policy for {}, in mode {}", policy.label, mode.name());
        Ok(Decision::Write(Proposal::new(Safety::Reversible, summary, Plan::of(steps)).noting(consequences(mode))))
    };
    let message = policy.probe_message();
    let is_in_force = |answer: &Answer| shows(answer, &policy.name, mode, &message);
    let done = format!("{} is in force, in mode {}: a dry-run write has shown it.", policy.name, mode.name());
    write_and_probe(session, args, policy, planner, is_in_force, &done).await
}

async fn uninstall(session: &Session, policy: &Policy, args: &WriteArgs) -> Result<Exit> {
    let planner = |view: &View| {
        let steps = installed(view, &policy.name)?.into_iter().rev().map(|object| Step::on(object, Action::Delete));
        let plan = Plan::of(steps);
        if plan.steps.is_empty() {
            return Ok(Decision::Nothing(format!("{} is not installed.", policy.name)));
        }
        let proposal = Proposal::new(Safety::Reversible, format!("Uninstall {}", policy.name), plan);
        Ok(Decision::Write(proposal.noting([format!("any writer can change {} again", policy.label)])))
    };
    let done = format!("{} is lifted: a dry-run write has shown it.", policy.name);
    write_and_probe(session, args, policy, planner, |answer| matches!(answer, Answer::Passed), &done).await
}

async fn write_and_probe(
    session: &Session,
    args: &WriteArgs,
    policy: &Policy,
    planner: impl Fn(&View) -> Result<Decision>,
    wanted: impl Fn(&Answer) -> bool,
    done: &str,
) -> Result<Exit> {
    let mut writer = Writer::open(session, args).await?;
    let mut result = write::drive(session, &mut writer, Scope::AsNeeded, planner).await;
    let has_written = writer.mode == write::Mode::Write && matches!(result, Ok(Exit::Done));
    if let Some(cluster) = session.cluster().filter(|_| has_written) {
        result = match probe::wait(cluster, (&policy.name, &policy.label), args.wait.max(LEAST_PATIENCE), wanted).await
        {
            Ok(()) => terminal::print(&(printable(done) + "\n")).map(|()| Exit::Done),
            Err(error) => {
                terminal::note(format!("error: could not confirm that it has taken effect: {error:#}"));
                Ok(Exit::Failed)
            }
        };
    }
    writer.finish(result)
}

/// The policy, then the bindings that are ours.
fn installed<'a>(view: &View<'a>, name: &str) -> Result<Vec<&'a Arc<Object>>> {
    let all = ours(view)?;
    Ok(all
        .into_iter()
        .filter(|each| each.id.name == name || each.json().text("spec.policyName") == Some(name))
        .collect())
}

fn ours<'a>(view: &View<'a>) -> Result<Vec<&'a Arc<Object>>> {
    let kinds = [kinds::POLICY, kinds::POLICY_BINDING];
    let all: Vec<_> = kinds.iter().flat_map(|kind| view.list(kind, "", Depth::Listed)).collect();
    if view.is_of_cluster() && view.snapshot.lacks_kind(&kinds::POLICY) {
        bail!("this cluster has no ValidatingAdmissionPolicy; that takes Kubernetes 1.30 or later");
    } else if view.is_of_cluster() && !kinds.iter().all(|kind| view.snapshot.covers(kind, "")) {
        bail!("cannot tell what is installed\n{}", findings::gaps(&view.snapshot.coverage.gaps).join("\n"));
    }
    Ok(all.into_iter().filter(|object| policy::is_ours(&object.id)).collect())
}

/// Field by field, which keeps the preview of a change of mode to a few lines.
fn changes(old: &Object, spec: &Value) -> Vec<Change> {
    let keys = [spec, old.json().at("spec")].into_iter().filter_map(Value::as_object).flat_map(|fields| fields.keys());
    let keys: std::collections::BTreeSet<&String> = keys.collect();
    let change =
        |key: &String| Change { after: spec.get(key).cloned(), ..Change::remove(old, FieldPath::of("spec").key(key)) };
    keys.into_iter().map(change).filter(|change| change.before != change.after).collect()
}

fn consequences(mode: Mode) -> Vec<String> {
    let lines: &[&str] = match mode {
        Mode::Deny => &[
            "a Helm install that is refused leaves a failed release that lists the object, and uninstalling that \
             release deletes the rightful owner's object: see `kubectl extguard check` first",
            "a write that replaces a whole object without its owner label, as `helm upgrade --force-replace` can, is refused",
            "changing an owner takes `kubectl extguard owners transfer` or `release`, and the RBAC verb \"transfer\"",
        ],
        Mode::Warn => &["nothing is refused: the writer gets a warning, which most controllers only log"],
        Mode::Audit => &["nothing is refused: a change of owner is only noted in the API server's audit log"],
    };
    lines.iter().map(ToString::to_string).collect()
}

/// Whether the answer is the one that this mode gives. `message` is what the policy must have said.
fn shows(answer: &Answer, policy: &str, mode: Mode, message: &str) -> bool {
    let is_from =
        |text: &String, binding: &str| text.contains(&format!("binding '{binding}'")) && text.contains(message);
    match (mode, answer) {
        (Mode::Deny, Answer::Denied(text)) => is_from(text, policy),
        (Mode::Warn, Answer::Warned(texts)) => texts.iter().any(|text| is_from(text, policy)),
        (Mode::Audit, Answer::Warned(texts)) => texts.iter().all(|text| is_from(text, &format!("{policy}-probe"))),
        _ => false,
    }
}

async fn list_conflicts(session: &Session) -> Result<()> {
    let mut snapshot = session.read(Scope::Full).await?;
    let conflicts = session
        .analyse(&mut snapshot, |view| {
            let mut cases = Vec::new();
            Records::read(view, &session.packs.ownership)
                .for_each_case(|case| cases.extend(Some(case).filter(|case| case.verdict.is_conflict())));
            cases
        })
        .await;
    if conflicts.is_empty() {
        let scope = if snapshot.coverage.gaps.is_empty() { "" } else { " in what could be read" };
        terminal::note(format!("No existing conflicts{scope}."));
    } else {
        let objects = count(conflicts.len(), "object");
        terminal::note(format!("Existing conflicts, over {objects}. The policy ends none, and may block one side:"));
        terminal::show(&owners::table(&conflicts, true, false, true));
    }
    findings::gaps(&snapshot.coverage.gaps).iter().for_each(terminal::note);
    Ok(())
}

async fn status(session: &Session, format: Format) -> Result<Exit> {
    let mut snapshot = session.read(Scope::AsNeeded).await?;
    let found: Vec<Arc<Object>> =
        session.analyse(&mut snapshot, |view| ours(view).map(|all| all.into_iter().cloned().collect())).await?;
    let mut policies = Vec::new();
    for object in found.iter().filter(|object| object.id.is(&kinds::POLICY)) {
        let binding = found.iter().find(|each| each.id.is(&kinds::POLICY_BINDING) && each.id.name == object.id.name);
        policies.push(examine(session, object, binding.map(|binding| Mode::of(binding))).await);
    }
    let exit = match session.cluster() {
        _ if policies.is_empty() || policies.iter().any(|policy| policy.enforced == Some(false)) => Exit::Failed,
        Some(_) if policies.iter().any(|policy| policy.enforced.is_none()) => Exit::Gaps,
        _ => Exit::Done,
    };
    if policies.is_empty() {
        terminal::note(
            "The single-owner policy is not installed. To install it: kubectl extguard owners policy install",
        );
    }
    terminal::print(&match format {
        Format::Json | Format::Yaml => document(format, "OwnershipPolicyList", &Policies { policies })?,
        Format::Name => {
            policies.iter().map(|it| printable(kinds::POLICY.object("", &it.name).type_and_name()) + "\n").collect()
        }
        _ if policies.is_empty() => String::new(),
        Format::Table | Format::Wide => owners::policies(&policies),
    })?;
    Ok(exit)
}

async fn examine(session: &Session, object: &Object, mode: Option<Mode>) -> PolicyStatus {
    let name = object.id.name.to_string();
    let label = object.annotation(policy::GUARDED).unwrap_or_default().to_owned();
    let kind_label = object.annotation(policy::GUARDED_KIND);
    let own = Policy::for_label(&session.packs.ownership, &label, kind_label).ok();
    let spec = own.and_then(|own| own.manifests(Mode::Deny).into_iter().next());
    let is_ours = spec.is_some_and(|own| holds(Some(own.at("spec")), Some(object.json().at("spec"))));
    let (enforced, note) = match (mode, session.cluster()) {
        (None, _) => (Some(false), "it has no binding; install it again".into()),
        _ if !is_ours => (None, "it differs from what this version installs; install it again".into()),
        (_, None) => (None, "only a live cluster can be probed".into()),
        (Some(mode), Some(cluster)) => match probe::ask(cluster, &name, &label).await {
            Ok(answer) if shows(&answer, &name, mode, "") => (Some(true), String::new()),
            Ok(_) => (Some(false), "a dry-run write was not answered as this mode would".into()),
            Err(error) => (None, format!("{error:#}")),
        },
    };
    PolicyStatus { name, label, mode, enforced, note }
}
