//! What `delete` shows: the waves, all that goes with them, and why they may not be run.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use console::style;
use serde::Serialize;

use super::why::{dependents, hazards, text};
use super::{Detail, plan, printable, tree};
use crate::cluster_api::teardown::{Objection, Usage};
use crate::graph::Link;
use crate::model::prose::{count, gaps, kubectl, listing, shell};
use crate::model::{GroupKind, ObjectRef, Snapshot, Text};
use crate::plan::{Action, Plan, State, Step};
use crate::waits::Root;
use crate::waits::deletion::{
    Denial, Departure, Dependent, Destroyed, Expected, Refusal, Registered, Sweep, Teardown, Uninstall, Unread, Unseen,
    Wave, WayOut,
};
use crate::workflows::teardown::{Ending, Halt};

/// Up to so many members of a wave get a line each.
const MAX_LINES: usize = 12;
/// The kinds that controllers make in numbers and that hold nothing. Only their lists are cut short.
const DERIVED_KINDS: [(&str, &str); 6] = [
    ("", "Pod"),
    ("", "Endpoints"),
    ("apps", "ReplicaSet"),
    ("apps", "ControllerRevision"),
    ("coordination.k8s.io", "Lease"),
    ("discovery.k8s.io", "EndpointSlice"),
];
const MAX_DERIVED: usize = 3;

/// The document of `-o json` and `-o yaml`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Document<'a> {
    refused: bool,
    /// Empty when refused.
    pub waves: Vec<Vec<&'a ObjectRef>>,
    dependents: Vec<&'a Dependent>,
    taken: Vec<Taken<'a>>,
    kept: Vec<&'a ObjectRef>,
    removed_webhooks: Vec<RemovedWebhook<'a>>,
    prunes: Vec<Prunes<'a>>,
    destroys: &'a [Destroyed],
    registered_webhooks: &'a [Registered],
    expected_webhooks: &'a [Expected],
    #[serde(skip_serializing_if = "Option::is_none")]
    uninstall: Option<Afterwards<'a>>,
    unseen: Vec<NotRead<'a>>,
    cycles: &'a [Vec<Link>],
    /// What would hold a plain `kubectl delete`.
    warnings: &'a [Root],
}

#[derive(Serialize)]
struct Taken<'a> {
    with: &'a ObjectRef,
    objects: &'a [ObjectRef],
}

#[derive(Serialize)]
struct RemovedWebhook<'a> {
    configuration: &'a ObjectRef,
    name: &'a Text,
}

#[derive(Serialize)]
struct Prunes<'a> {
    installer: &'a ObjectRef,
    objects: &'a [ObjectRef],
    elsewhere: bool,
}

#[derive(Serialize)]
struct Afterwards<'a> {
    command: String,
    objects: &'a [ObjectRef],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct NotRead<'a> {
    object: &'a ObjectRef,
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<&'a GroupKind>,
    reason: String,
    hides_loss: bool,
}

impl<'a> NotRead<'a> {
    fn of(each: &'a Unseen) -> NotRead<'a> {
        let kind = match &each.what {
            Unread::Content(kind) | Unread::OutOfReach(kind) | Unread::Related(kind) => Some(kind),
            Unread::Kinds | Unread::RestOfTheCluster => None,
        };
        NotRead { object: &each.object, kind, reason: unseen(each), hides_loss: each.what.hides_a_loss() }
    }
}

impl<'a> Document<'a> {
    pub fn of(teardown: &'a Teardown) -> Document<'a> {
        let refused = teardown.refusal.is_some();
        let waves = if refused { &[][..] } else { &teardown.waves };
        let webhooks = waves.iter().flat_map(|wave| &wave.removed_webhooks);
        let sweeps = teardown.sweeps.iter();
        Document {
            refused,
            waves: waves.iter().map(|wave| wave.objects().map(|object| &object.id).collect()).collect(),
            dependents: teardown.dependents.iter().chain(&teardown.doubts).collect(),
            taken: teardown.taken.iter().map(|(with, objects)| Taken { with, objects }).collect(),
            kept: teardown.kept.iter().map(|kept| &kept.object).collect(),
            removed_webhooks: webhooks.map(|(configuration, name)| RemovedWebhook { configuration, name }).collect(),
            prunes: sweeps
                .map(|each| Prunes { installer: &each.installer, objects: &each.outside, elsewhere: each.elsewhere })
                .collect(),
            uninstall: teardown
                .uninstall
                .as_ref()
                .map(|each| Afterwards { command: shell(&each.command), objects: &each.objects }),
            unseen: teardown.unseen.iter().map(NotRead::of).collect(),
            cycles: &teardown.cycles,
            destroys: &teardown.destroyed,
            registered_webhooks: &teardown.registered,
            expected_webhooks: &teardown.expected,
            warnings: &teardown.hazards,
        }
    }
}

/// What could not be read, and what was named and is not there.
pub fn notes(teardown: &Teardown, snapshot: &Snapshot) -> Vec<String> {
    let mut lines = gaps(&snapshot.coverage.gaps);
    if !teardown.absent.is_empty() {
        lines.push(format!("Not found, so gone already or misspelt: {}", listing(&teardown.absent, 3)));
    }
    lines
}

/// The waves, all that goes with them, and what stays.
pub fn preview(teardown: &Teardown, detail: Detail) -> String {
    let mut lines = Vec::new();
    if !teardown.dependents.is_empty() {
        lines.push(heading("Included, because they must go first"));
        lines.extend(dependents(&teardown.dependents, detail == Detail::Wide));
    }
    lines.extend(registered(teardown));
    for (index, each) in teardown.waves.iter().enumerate() {
        lines.push(heading(format!("Wave {}", index + 1)));
        lines.extend(indented(wave(teardown, each, detail)));
    }
    lines.extend(taken(teardown, detail));
    for installer in &teardown.prune_elsewhere {
        let line = printable(format!("{installer} also prunes what it installed in another cluster"));
        lines.push(style(line).yellow().bold().to_string());
    }
    lines.extend(left_alone_lines(teardown, detail));
    text(lines)
}

/// The webhook configurations that a doomed program makes itself.
fn registered(teardown: &Teardown) -> Vec<String> {
    let mut by_program: BTreeMap<&str, Vec<&ObjectRef>> = BTreeMap::new();
    for each in &teardown.registered {
        by_program.entry(&each.by).or_default().push(&each.object);
    }
    let mut lines = Vec::new();
    for (program, ids) in by_program {
        lines.push(heading(format!("Included, because {program} registered them at run time")));
        lines.extend(indented(names(&ids, "", Detail::Brief)));
    }
    for Expected { by, configurations, .. } in &teardown.expected {
        lines.push(heading(format!("Not in the files: {by} registers these at run time, and they must go first")));
        lines.push(printable(format!("  {}", listing(configurations, usize::MAX))));
    }
    lines
}

fn destroyed(teardown: &Teardown, detail: Detail) -> Vec<String> {
    let mut lines = Vec::new();
    for Destroyed { what, certain, objects } in &teardown.destroyed {
        let doubt = if *certain { "" } else { "perhaps, by fields that were not read, " };
        lines.push(printable(format!("  {doubt}{what}, for")));
        lines.extend(indented(indented(names(&Vec::from_iter(objects), "", detail))));
    }
    if !lines.is_empty() {
        lines.insert(0, style("Destroyed outside the cluster").red().bold().to_string());
    }
    lines
}

fn wave(teardown: &Teardown, wave: &Wave, detail: Detail) -> Vec<String> {
    let mut lines = Vec::new();
    for (configuration, webhook) in &wave.removed_webhooks {
        lines.push(printable(format!("first, webhook {webhook} is removed from {configuration}, which stays")));
    }
    let members: Vec<&ObjectRef> = wave.members.iter().map(|member| &member.id).collect();
    lines.extend(names(&members, "", if members.len() <= MAX_LINES { Detail::Wide } else { detail }));
    for id in members {
        if let Some(workload) = teardown.recreated.get(id) {
            lines.push(printable(format!("{id} goes last, since {workload} stays and makes it again")));
        }
    }
    for step in &wave.preparations {
        lines.push(printable(format!("first, so that its controller notices, on {}:", step.target)));
        for change in step.changes() {
            let write = change.after.as_ref().map_or("is removed".to_owned(), |value| format!("is set to {value}"));
            lines.push(printable(format!("  {} {write}", change.path)));
        }
    }
    for step in &wave.added_finalizers {
        let names = listing(step.changes().iter().filter_map(|change| change.after.as_ref()?.as_str()), usize::MAX);
        lines.push(printable(format!(
            "first, so that it outlasts what needs it, {} gets finalizer {names}",
            step.target
        )));
    }
    if !wave.deleted_with.is_empty() {
        let ids = wave.deleted_with.iter().map(|object| &object.id);
        let in_full = detail == Detail::Wide || ids.clone().any(|id| !is_derived(id));
        let most = if in_full { usize::MAX } else { MAX_DERIVED };
        lines.push(printable(format!("and, deleted for them and awaited: {}", listing(ids, most))));
    }
    lines
}

fn taken(teardown: &Teardown, detail: Detail) -> Vec<String> {
    let in_waves: HashSet<&ObjectRef> = teardown.waves.iter().flat_map(Wave::objects).map(|each| &each.id).collect();
    let mut lines = Vec::new();
    for (top, taken) in &teardown.taken {
        let note = match taken.iter().filter(|id| in_waves.contains(id)).count() {
            0 => String::new(),
            earlier if earlier == taken.len() => ", all in the waves above".into(),
            earlier => format!(", {earlier} of them in the waves above"),
        };
        lines.push(heading(format!("{top} takes {} with it{note}", count(taken.len(), "object"))));
        lines.extend(indented(names(&Vec::from_iter(taken), top.home(), detail)));
    }
    lines
}

/// What the waves leave: to an installer's uninstall, or for good.
pub fn left_alone(teardown: &Teardown, detail: Detail) -> String {
    text(left_alone_lines(teardown, detail))
}

fn left_alone_lines(teardown: &Teardown, detail: Detail) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(Uninstall { release, objects, .. }) = &teardown.uninstall {
        lines.push(heading(format!("Left to the uninstall of {release}: {}", count(objects.len(), "object"))));
        lines.extend(indented(names(&Vec::from_iter(objects), &release.namespace, detail)));
    }
    lines.extend(kept_lines(teardown));
    if !teardown.doubts.is_empty() {
        lines.push(style("These stay, and may need what goes").yellow().bold().to_string());
        lines.extend(dependents(&teardown.doubts, detail == Detail::Wide));
    }
    if !teardown.unseen.is_empty() {
        lines.push(style("Not seen, so this preview may be incomplete").yellow().bold().to_string());
        lines.extend(indented(teardown.unseen.iter().map(unseen).map(printable).collect()));
    }
    // Last, so that it is still on the screen when the question is asked.
    lines.extend(destroyed(teardown, detail));
    lines
}

fn unseen(Unseen { object, what }: &Unseen) -> String {
    match what {
        Unread::Content(kind) => format!("any {kind} that {object} takes with it: they could not be listed"),
        Unread::Kinds => format!("which kinds {object} holds: discovery failed"),
        Unread::OutOfReach(kind) => format!("any {kind} that {object} waits for: the server cannot read them either"),
        Unread::Related(kind) => format!("any {kind} that must go before {object}, or goes after it"),
        Unread::RestOfTheCluster => {
            format!("all that is not in the files: more may go with {object}, or be in its way (see --complete)")
        }
    }
}

/// The command that the user runs next. `ending` is `None` if no wave has run.
pub fn uninstall(teardown: &Teardown, uninstall: &Uninstall, ending: Option<&Ending>) -> String {
    let lead = match ending {
        None if !teardown.waves.is_empty() => "After these waves, run:",
        Some(Ending::MadeAgain(_)) => "What is back may hang the uninstall or outlive it; `check` will say. To try it:",
        _ => "Now run:",
    };
    format!("{lead}\n  {}\n", printable(shell(&uninstall.command)))
}

fn kept_lines(teardown: &Teardown) -> Vec<String> {
    let mut lines = Vec::new();
    for kept in &teardown.kept {
        lines.push(printable(match &kept.for_the_sake_of {
            Some(held) => format!("  {}, which would take {held} with it", kept.object),
            None => format!("  {}", kept.object),
        }));
    }
    if !lines.is_empty() {
        lines.insert(0, heading("Kept, being marked to outlive an uninstall; to delete one, name it as TYPE/NAME"));
    }
    lines
}

/// A line for each kind and namespace, or for each object. `home` is the namespace that goes without saying.
fn names(ids: &[&ObjectRef], home: &str, detail: Detail) -> Vec<String> {
    if detail == Detail::Wide {
        return ids.iter().map(printable).collect();
    }
    let mut groups: BTreeMap<(&str, &str, &str), Vec<&ObjectRef>> = BTreeMap::new();
    for id in ids {
        groups.entry((&id.kind, &id.group, &id.namespace)).or_default().push(id);
    }
    let mut lines = Vec::new();
    for ((kind, _, namespace), ids) in groups {
        let place = if namespace.is_empty() || namespace == home { String::new() } else { format!(" ({namespace})") };
        let most = if ids.iter().all(|id| is_derived(id)) { MAX_DERIVED } else { usize::MAX };
        let names = listing(ids.iter().map(|id| &id.name), most);
        let amount = if kind == "Endpoints" { format!("{} {kind}", ids.len()) } else { count(ids.len(), kind) };
        lines.push(printable(format!("{amount}{place}: {names}")));
    }
    lines
}

fn is_derived(id: &ObjectRef) -> bool {
    DERIVED_KINDS.contains(&(id.group.as_str(), id.kind.as_str()))
}

pub fn refusal(teardown: &Teardown, refusal: &Refusal, detail: Detail) -> String {
    let mut lines = Vec::new();
    match refusal {
        Refusal::BeyondRequest => {
            if !teardown.dependents.is_empty() {
                lines.push("Refused, and nothing was deleted: these must go first, and were not named.".to_owned());
                lines.extend(dependents(&teardown.dependents, detail == Detail::Wide));
                lines.extend(ways_past_dependents(&teardown.dependents));
            }
            if !teardown.sweeps.is_empty() {
                lines.push("Refused, and nothing was deleted: installers would prune what was not named.".to_owned());
                lines.extend(teardown.sweeps.iter().flat_map(|each| indented(sweep(each, detail))));
                lines.push("Let them go first, or add --include-dependents to delete all of that too.".to_owned());
            }
        }
        Refusal::InUse => {
            lines.push("Refused, and nothing was deleted: these are still in use.".to_owned());
            lines.extend(indented(teardown.objections.iter().map(objection).collect()));
            lines.push("`kubectl extguard extensions describe NAME` shows by whom; --force goes ahead.".to_owned());
        }
        Refusal::Unseen => {
            lines.push("Refused, and nothing was deleted: some of what would go could not be read.".to_owned());
            let hiding = teardown.unseen.iter().filter(|each| each.what.hides_a_loss());
            lines.extend(indented(hiding.map(unseen).map(printable).collect()));
            lines.push("Try again with the right to list them, or add --allow-gaps to delete them unseen.".to_owned());
        }
        Refusal::WouldHang => {
            let heading = "Refused, and nothing was deleted: it would hang in any order.";
            lines
                .extend(hazards(heading, &teardown.certain_hangs(), detail == Detail::Wide).lines().map(str::to_owned));
            lines.push("Mend that first. --force begins all the same, and stops at the wave that hangs.".to_owned());
        }
        Refusal::NoOrder => {
            lines.push("Refused, and nothing was deleted: no order works, since each of these must go first.".into());
            lines.extend(teardown.cycles.iter().take(1).flat_map(|cycle| indented(tree::draw(cycle))));
        }
        Refusal::Denied(denials) => {
            lines.push("Refused: the server would not let these go, so nothing was deleted.".to_owned());
            lines.extend(denials.iter().flat_map(|each| indented(denial(each))));
        }
    }
    text(lines)
}

fn ways_past_dependents(dependents: &[Dependent]) -> Vec<String> {
    let webhooks: BTreeSet<(&ObjectRef, &Text)> =
        dependents.iter().filter_map(|each| Some((&each.object, each.webhook.as_ref()?))).collect();
    let mut lines = Vec::new();
    for (configuration, name) in webhooks {
        let line = format!("Remove only webhook {name} from {configuration}: its other webhooks are still in use.");
        lines.push(printable(line));
    }
    let last = if lines.is_empty() {
        "Delete them yourself, or add --include-dependents."
    } else if dependents.iter().all(|each| each.webhook.is_some()) {
        "--include-dependents does just that."
    } else {
        "Do that and delete the others yourself, or add --include-dependents."
    };
    lines.push(last.to_owned());
    lines
}

fn sweep(sweep: &Sweep, detail: Detail) -> Vec<String> {
    let installer = &sweep.installer;
    let mut lines = Vec::new();
    if sweep.elsewhere {
        lines.push(printable(format!("{installer} prunes what it installed in another cluster")));
    }
    if !sweep.outside.is_empty() {
        let amount = count(sweep.outside.len(), "object");
        lines.push(printable(format!("{installer} takes {amount} outside the request with it")));
        let detail = if sweep.outside.len() <= MAX_LINES { Detail::Wide } else { detail };
        lines.extend(indented(names(&Vec::from_iter(&sweep.outside), "", detail)));
    }
    if let Some((verb, flags)) = sweep.let_go.split_first() {
        let flags: Vec<&str> = flags.iter().map(String::as_str).collect();
        lines.push(printable(format!("  To make it let go: {}", kubectl(verb, installer, &flags))));
    }
    lines.extend(sweep.advice.iter().map(|advice| printable(format!("  {advice}"))));
    lines
}

fn objection(objection: &Objection) -> String {
    let usage = match objection.usage {
        Usage::NamesHandlers => "names its handlers",
        Usage::AwaitsHook => "waits for its hook",
    };
    printable(format!("{}: {} {usage}", objection.config, objection.user))
}

fn denial(denial: &Denial) -> Vec<String> {
    let mut lines = vec![format!("{}: {}", denial.object, denial.reason)];
    match &denial.way_out {
        Some(WayOut::Confirm(annotation)) => {
            let command = kubectl("annotate", &denial.object, &[&format!("{annotation}=true")]);
            lines.push(format!("  If it is meant to go, confirm that yourself: {command}"));
        }
        Some(WayOut::Force) => lines.push("  If that ends once it is empty, --force goes ahead.".to_owned()),
        None => {}
    }
    lines.iter().map(printable).collect()
}

/// What would hold a plain `kubectl delete`, and does not hold the waves.
pub fn avoided_hazards(teardown: &Teardown, detail: Detail) -> String {
    let mut avoided: Vec<&Root> = teardown.hazards.iter().filter(|root| teardown.avoids(root)).collect();
    avoided.sort_by_key(|root| !root.is_cured_by_order());
    hazards("warning: plain kubectl delete would hang or fail here", &avoided, detail == Detail::Wide)
}

pub fn lasting_hazards(teardown: &Teardown, detail: Detail) -> String {
    let mut lasting: Vec<&Root> = teardown.hazards.iter().filter(|root| !teardown.avoids(root)).collect();
    if matches!(teardown.refusal, Some(Refusal::WouldHang)) {
        // The refusal names those.
        let certain: Vec<&Root> = teardown.certain_hangs();
        lasting.retain(|root| !certain.iter().any(|each| std::ptr::eq(*each, *root)));
    }
    hazards("warning: these may hang in any order", &lasting, detail == Detail::Wide)
}

/// The last words of a teardown that has begun.
pub fn ending(ending: &Ending) -> String {
    let mut lines = Vec::new();
    match ending {
        Ending::AllGone => lines.push("All are gone.".to_owned()),
        Ending::MadeAgain(back) => {
            lines.push(format!("Deleted, but made again by whatever manages them: {}", listing(back, 5)));
        }
        Ending::Stopped { wave, untouched_waves, halt } => {
            match halt {
                Halt::Changed(departures) => {
                    lines.push("The cluster has changed, and the plan no longer holds:".to_owned());
                    lines.extend(indented(departures.iter().map(departure).collect()));
                }
                Halt::Held { left, .. } => lines.push(format!("Still there: {}", listing(left, 5))),
                Halt::Failed => {}
            }
            let untouched = match *untouched_waves {
                0 => String::new(),
                waves => format!(", with {} untouched", count(waves, "later wave")),
            };
            lines.push(format!("Stopped at wave {wave}{untouched}. Run the same command again to resume."));
        }
    }
    text(lines.iter().map(printable).collect())
}

fn departure(departure: &Departure) -> String {
    match departure {
        Departure::Replaced(id) => format!("{id} has been replaced by another of that name"),
        Departure::NotShown(id) => format!("{id} would go too, and was not shown"),
        Departure::InTheWay(id) => format!("{id} is in the way"),
        Departure::Unreadable(id) => format!("{id} could not be read"),
        Departure::ContentUnseen(id) => format!("some of what {id} takes with it can no longer be listed"),
        Departure::NoOrder => "no order works any more".to_owned(),
    }
}

/// The preview as comments, and the waves as kubectl commands. Like a live run, it stops at a wave that does not go.
pub fn script(snapshot: &Snapshot, teardown: &Teardown, preview: &str) -> String {
    let mut plans: Vec<Plan> = Vec::new();
    for wave in &teardown.waves {
        plans.extend(wave.plans());
        plans.push(Plan::of(wave.objects().map(|object| Step::on(object, Action::Wait(State::Gone)))));
    }
    let mut commands: Vec<String> = teardown.members().filter_map(|member| pin(&member.id, &member.uid)).collect();
    for command in plan::commands(snapshot, &plans) {
        // A DELETE fails for what is gone already, and one that was refused shows in its wait.
        let must_succeed = command.starts_with("kubectl wait ") || command.starts_with("kubectl patch ");
        commands.push(if must_succeed { command + " || exit" } else { command });
    }
    plan::script(preview, &commands)
}

/// A command that ends the script if another object has taken this one's name.
fn pin(id: &ObjectRef, uid: &str) -> Option<String> {
    if uid.is_empty() {
        return None;
    }
    let read = kubectl("get", id, &["--ignore-not-found", "-o", "jsonpath={.metadata.uid}"]);
    let uid = shell([uid]);
    let complaint = shell(["echo", &departure(&Departure::Replaced(id.clone()))]);
    Some(printable(format!("case \"$({read})\" in ''|{uid}) ;; *) {complaint} >&2; exit 1 ;; esac")))
}

fn heading(line: impl std::fmt::Display) -> String {
    style(printable(line)).bold().to_string()
}

fn indented(lines: Vec<String>) -> Vec<String> {
    lines.into_iter().map(|line| format!("  {line}")).collect()
}
