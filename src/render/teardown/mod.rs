//! What `delete` shows: the waves, all that goes with them, and how they ended.

mod document;
mod refusal;
mod script;

use std::collections::{BTreeMap, HashSet};

use console::style;

pub use document::Document;
pub use refusal::{avoided_hazards, lasting_hazards, refusal};
pub use script::script;

use super::why::{dependents, text};
use super::{Detail, printable};
use crate::model::prose::{count, gaps, listing, shell};
use crate::model::{ObjectRef, Snapshot};
use crate::waits::deletion::{Departure, Destroyed, Expected, Teardown, Uninstall, Unread, Unseen, Wave};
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

fn heading(line: impl std::fmt::Display) -> String {
    style(printable(line)).bold().to_string()
}

fn indented(lines: Vec<String>) -> Vec<String> {
    lines.into_iter().map(|line| format!("  {line}")).collect()
}
