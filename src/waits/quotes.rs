//! Quotes what the cluster says of an object that is down, for where the model knows of no wait.

use crate::kinds::{Event, Kind, Status};
use crate::model::{Depth, Object, ObjectRef, View, redact};

const MAX_LINES: usize = 5;
const MAX_EVENTS: usize = 3;
const MAX_LINE_LENGTH: usize = 400;

pub fn of(view: &View, id: &ObjectRef) -> Vec<String> {
    let Some(object) = view.find(id, Depth::Whole).found().filter(|object| object.from_server) else {
        return Vec::new();
    };
    let mut lines: Vec<String> = Vec::new();
    for complaint in Status::of(object).iter().flat_map(Status::complaints).take(MAX_LINES) {
        lines.push(format!("{id} reports: {}", shortened(&complaint)));
    }
    for event in recent_events(view, object) {
        if !lines.iter().any(|line| line.ends_with(&shortened(&event.message))) {
            lines.push(format!("Event {}: {}", event.reason, shortened(&event.message)));
        }
    }
    lines
}

/// The object's last warnings; or, if it has none, its last Event, which may say that it waits on purpose.
fn recent_events(view: &View, object: &Object) -> Vec<Event> {
    // The Events of a cluster-scoped object lie in `default`.
    let namespace = if object.id.namespace.is_empty() { "default" } else { &object.id.namespace };
    let all = view.list(&Event::KIND, namespace, Depth::Whole).filter_map(|event| Event::parse(event));
    let mut events: Vec<Event> = all.filter(|event| event.about_uid == object.uid).collect();
    events.sort_by(|a, b| b.last_seen.cmp(&a.last_seen));
    if events.iter().any(|event| event.severity == "Warning") {
        events.retain(|event| event.severity == "Warning");
        // A controller that retries writes the same thing again under another pod's name.
        events.dedup_by(|a, b| a.reason == b.reason);
        events.truncate(MAX_EVENTS);
    } else {
        events.truncate(1);
    }
    events
}

fn shortened(message: &str) -> String {
    redact::message(message).chars().take(MAX_LINE_LENGTH).collect()
}
