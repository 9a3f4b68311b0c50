//! What `delete` prints for a program to read.

use serde::Serialize;

use super::unseen;
use crate::graph::Link;
use crate::model::prose::shell;
use crate::model::{GroupKind, ObjectRef, Text};
use crate::waits::Root;
use crate::waits::deletion::{Dependent, Destroyed, Expected, Registered, Teardown, Unread, Unseen};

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
