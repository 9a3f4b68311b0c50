//! What runtime extensions add to a teardown: an order, a preparation, and reasons to leave an ExtensionConfig alone.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{CLUSTER, Config, EXTENSION_CONFIG, RuntimeExtensions, deletion_waits, plans, servers};
use crate::graph::Reason;
use crate::model::{Assumption, Depth, Object, ObjectRef, View};
use crate::plan::Step;

/// `first` must be gone before `then` is deleted.
pub struct Precedence {
    pub first: ObjectRef,
    pub then: ObjectRef,
    pub reason: Reason,
}

/// A doomed ExtensionConfig, and something that stays and still uses it.
#[derive(Clone, Debug)]
pub struct Objection {
    pub config: ObjectRef,
    pub user: ObjectRef,
    pub usage: Usage,
}

#[derive(Clone, Copy, Debug)]
pub enum Usage {
    NamesHandlers,
    AwaitsHook,
}

/// Clusters go before the ExtensionConfigs that they call, and those before their servers.
pub fn precedences<'a>(
    view: &View,
    doomed: impl Iterator<Item = &'a Object>,
    is_doomed: impl Fn(&ObjectRef) -> bool,
) -> Vec<Precedence> {
    let mut found = Vec::new();
    for config in view.list(&EXTENSION_CONFIG, "", Depth::SelectedFields) {
        for server in servers(view, config).into_iter().filter(&is_doomed) {
            let reason = Reason::naming("must be discoverable, for which it needs", &server);
            found.push(Precedence { first: config.id.clone(), then: server, reason });
        }
    }
    for object in doomed {
        let id = &object.id;
        if id.is(&EXTENSION_CONFIG) {
            for (class, _) in RuntimeExtensions::of(view).references_to(&id.name) {
                // Never certain: including a class would take its Clusters along.
                let reason = Reason::naming("names handlers of", id)
                    .assuming(Assumption::of("class-in-use", "the class is still in use"));
                found.push(Precedence { first: class.id.clone(), then: id.clone(), reason });
            }
        } else if id.is(&CLUSTER) {
            for config in deletion_waits(view, object).into_iter().map(|wait| wait.config).filter(&is_doomed) {
                let reason = Reason::naming("has a deletion hook in", &config);
                found.push(Precedence { first: id.clone(), then: config, reason });
            }
        }
    }
    found
}

/// The edit without which the controller would miss the object's deletion, as in `extensions remove`.
pub fn preparation(view: &View, object: &Arc<Object>) -> Option<Step> {
    if !object.id.is(&EXTENSION_CONFIG) || object.deleted.is_some() {
        return None;
    }
    plans::preparation(view, &RuntimeExtensions::of(view), &Config::of(object))
}

/// The users of an ExtensionConfig that would outlive it. They are too weighty to be included as dependents.
pub fn objections(view: &View, object: &Arc<Object>, is_doomed: impl Fn(&ObjectRef) -> bool) -> Vec<Objection> {
    if !object.id.is(&EXTENSION_CONFIG) {
        return Vec::new();
    }
    let runtime = RuntimeExtensions::of(view);
    let config = Config::of(object);
    let classes: BTreeSet<&ObjectRef> = runtime.references_to(&object.id.name).map(|(class, _)| &class.id).collect();
    let mut found = Vec::new();
    for class in classes {
        found.push(Objection { config: object.id.clone(), user: class.clone(), usage: Usage::NamesHandlers });
    }
    for cluster in plans::released(view, &runtime, &config) {
        found.push(Objection { config: object.id.clone(), user: cluster.clone(), usage: Usage::AwaitsHook });
    }
    found.retain(|objection| !is_doomed(&objection.user));
    found
}
