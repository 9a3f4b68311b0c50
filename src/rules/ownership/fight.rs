//! `write-fight`. An object does not record its past writes, so this goes by how many there were and who made the last.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::{Words, objects_line};
use crate::model::prose::{kubectl, listing};
use crate::model::{Assumption, Manager, Object, ObjectRef, REREAD_SPAN, Text, View};
use crate::rules::{Context, Finding, Rule, Severity, accepted_rules};

pub const RULE: Rule = Rule { name: "write-fight", manual: include_str!("../../../docs/rules/write-fight.md"), check };

/// Fewer generations than this, or longer between them, is what deployments and autoscalers come to.
const MANY_GENERATIONS: i64 = 100;
const LONGEST_PERIOD_SECONDS: f64 = 60.0;
/// A write this long ago is still part of a fight that goes on. It allows for a clock that is a little off.
const RECENT_SECONDS: f64 = 180.0;
const MAX_REREADS: usize = 20;

struct Fight<'a> {
    object: &'a Object,
    managers: BTreeSet<Text>,
    evidence: String,
    was_watched: bool,
}

fn check(context: &Context) -> Vec<Finding> {
    // No fix starts or ends a fight.
    if context.focus.is_some() {
        return Vec::new();
    }
    let view = context.view;
    let mut by_managers: BTreeMap<(BTreeSet<Text>, Option<&str>), Vec<Fight>> = BTreeMap::new();
    for fight in busy_objects(view).filter_map(|object| fight_over(view, object)) {
        let key = (fight.managers.clone(), accepted_rules(view.snapshot, &fight.object.id));
        by_managers.entry(key).or_default().push(fight);
    }
    by_managers.values().filter_map(|fights| report(fights)).collect()
}

fn report(fights: &[Fight]) -> Option<Finding> {
    let first = fights.first()?;
    let objects: Vec<ObjectRef> = fights.iter().map(|fight| fight.object.id.clone()).collect();
    let message = format!("{} keep rewriting {}", listing(&first.managers, 4), Words::of(&objects).subject);
    let mut finding = Finding::new(&RULE, &first.object.id, Severity::Warning, message);
    finding.details.extend(objects_line(&objects));
    finding.details.push(first.evidence.clone());
    finding.assume(&if first.was_watched {
        Assumption::of("writes-conflict", "they undo each other's changes")
    } else {
        Assumption::of(
            "still-fighting",
            "those generations are theirs, they undo each other's changes, and they still do",
        )
    });
    let watch = kubectl("get", &first.object.id, &["-o", "yaml", "--show-managed-fields", "--watch"]);
    finding.advice = vec![format!("See which field goes back and forth, and leave it to one of them:  {watch}")];
    finding.objects = objects;
    Some(finding)
}

/// The objects that may be fought over right now, for a live source to read again. The busiest come first.
pub fn fight_suspects(view: &View) -> Vec<ObjectRef> {
    let mut suspects: Vec<&Arc<Object>> = busy_objects(view).collect();
    suspects.retain(|object| {
        let recent = writers(object).filter(|writer| writer.time.is_some_and(|time| is_recent(view, time))).count();
        // A manager that loses its only field is no longer listed, so one recent writer is enough for a busy object.
        recent > 1 || (recent == 1 && (has_scaler(object) || period(object, view.now).is_some()))
    });
    suspects.retain(|object| !view.snapshot.coverage.rereads.contains_key(&object.id));
    suspects.sort_by_key(|object| std::cmp::Reverse(object.generation));
    suspects.iter().take(MAX_REREADS).map(|object| object.id.clone()).collect()
}

/// Whether a snapshot was saved without the times that this rule reads, and has an object that they would decide.
pub fn lacks_write_times(view: &View) -> bool {
    busy_objects(view).any(|object| {
        object.generation >= Some(MANY_GENERATIONS)
            && writers(object).count() > 1
            && object.managers.iter().all(|manager| manager.time.is_none())
    })
}

/// Where a kind has no `status` subresource, each report of its controller is a generation, so the count says nothing.
fn busy_objects<'a>(view: &View<'a>) -> impl Iterator<Item = &'a Arc<Object>> + use<'a> {
    view.snapshot.objects().filter(|object| {
        object.generation >= Some(Manager::BUSY_GENERATION)
            && object.from_server
            && !object.managers.iter().any(|manager| manager.writes_status)
    })
}

fn fight_over<'a>(view: &View, object: &'a Object) -> Option<Fight<'a>> {
    let Some(later) = view.snapshot.coverage.rereads.get(&object.id) else { return recorded(view, object) };
    if let Some(fight) = watched(object, later) {
        return Some(fight);
    }
    // A slow fight need not show in so short a time. A fast one would have.
    let is_slow = period(object, view.now)? * 4.0 > REREAD_SPAN.as_secs_f64();
    let has_moved = later.last()?.generation > object.generation;
    if is_slow || has_moved { recorded(view, object) } else { None }
}

/// A fight that went on while the object was read again.
fn watched<'a>(object: &'a Object, later: &[Arc<Object>]) -> Option<Fight<'a>> {
    let last = later.last().filter(|last| last.uid == object.uid)?;
    let generations = last.generation?.saturating_sub(object.generation?);
    let mut managers: BTreeSet<Text> = BTreeSet::new();
    let mut before = object;
    for after in later {
        let changed = writers(after).filter(|writer| !before.managers.contains(writer));
        managers.extend(changed.map(|writer| writer.name.clone()));
        before = after;
    }
    // Two managers that write once each are no fight.
    if managers.len() < 2 || generations < 3 {
        return None;
    }
    let evidence = format!("Seen: {} had {generations} new generations while it was read again", object.id);
    Some(Fight { object, managers, evidence, was_watched: true })
}

/// A fight that the object's age, generation and managed fields suggest.
fn recorded<'a>(view: &View, object: &'a Object) -> Option<Fight<'a>> {
    let latest = writers(object).filter_map(|writer| writer.time).max()?;
    // A dump does not say when it was made. A cluster does, and there a fight that has ended is of no interest.
    if view.is_of_cluster() && !is_recent(view, latest) {
        return None;
    }
    // Writes to `scale` carry no time, so they may have gone on until now.
    let end = if has_scaler(object) { view.now } else { latest };
    let period = period(object, end)?;
    let window = (period * 3.0).max(10.0);
    let is_involved = |writer: &&Manager| match writer.time {
        Some(time) => seconds_between(time, latest) <= window,
        None => writer.subresource == "scale" && seconds_between(latest, view.now) <= window,
    };
    let managers: BTreeSet<Text> = writers(object).filter(is_involved).map(|writer| writer.name.clone()).collect();
    if managers.len() < 2 {
        return None;
    }
    let evidence = format!(
        "Seen: {} reached generation {} at one every {period:.1} s, and each of them made one of its last writes",
        object.id, object.generation?
    );
    Some(Fight { object, managers, evidence, was_watched: false })
}

/// The mean number of seconds between generations until `end`, if they are many and frequent.
fn period(object: &Object, end: Timestamp) -> Option<f64> {
    let generations = object.generation.filter(|count| *count >= MANY_GENERATIONS)?;
    let period = seconds_between(object.created?, end).max(0.0) / generations as f64;
    (period <= LONGEST_PERIOD_SECONDS).then_some(period)
}

/// The managers whose writes can make a generation.
fn writers(object: &Object) -> impl Iterator<Item = &Manager> {
    object.managers.iter().filter(|manager| matches!(manager.subresource.as_str(), "" | "scale"))
}

fn has_scaler(object: &Object) -> bool {
    writers(object).any(|writer| writer.time.is_none() && writer.subresource == "scale")
}

fn is_recent(view: &View, time: Timestamp) -> bool {
    seconds_between(time, view.now) <= RECENT_SECONDS
}

fn seconds_between(earlier: Timestamp, later: Timestamp) -> f64 {
    later.duration_since(earlier).as_secs_f64()
}
