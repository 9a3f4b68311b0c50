//! Plans: changes to a cluster as values, which can be shown, tried on a snapshot, and handed to the executor.

mod change;
mod fact;
pub mod managed_fields;
pub mod patch;
mod proposal;
pub mod secrecy;
mod simulate;
mod source_patch;
mod wake;

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use change::{Change, FieldPath, Segment};
pub use fact::Fact;
use managed_fields::GiveBack;
pub use proposal::Proposal;
pub use simulate::{outcome, simulate};
pub use source_patch::source_patch;
pub use wake::Wake;

use crate::model::{GroupKind, Object, ObjectRef, Text, kinds};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Safety {
    /// Loses nothing.
    Safe,
    /// Weakens or removes something that `undo` restores.
    Reversible,
    /// Skips clean-up, erases data or overrides a deliberate denial.
    Irreversible,
}

impl Safety {
    pub fn name(self) -> &'static str {
        match self {
            Safety::Safe => "safe",
            Safety::Reversible => "reversible",
            Safety::Irreversible => "irreversible",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    pub steps: Vec<Step>,
    /// What must still be so when the first step begins.
    pub rests_on: Vec<Fact>,
    /// What must come true afterwards for the plan to have worked: what was stuck has moved.
    pub expects: Vec<Until>,
    /// Objects whose status says nothing once the plan has run. A trial forgets it.
    pub invalidates_status: Vec<ObjectRef>,
    /// The objects that are nudged in another way than the usual one.
    pub wakes: BTreeMap<ObjectRef, Wake>,
}

impl Plan {
    pub fn of(steps: impl IntoIterator<Item = Step>) -> Plan {
        Plan { steps: steps.into_iter().collect(), ..Plan::default() }
    }

    /// Whether, run to its end, it leaves every object as it was: all that it creates, it deletes again.
    pub fn leaves_no_trace(&self) -> bool {
        let is_placeholder =
            |step: &Step| self.steps.iter().any(|other| other.action == Action::Delete && other.target == step.target);
        self.steps.iter().all(|step| match step.action {
            Action::Edit(_) | Action::GiveBack(_) => false,
            Action::Create(_) => is_placeholder(step),
            Action::Delete => step.uid.is_empty(),
            Action::Open(_) | Action::Nudge | Action::Wait(_) | Action::DoneIf(_) | Action::Probe => true,
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub target: ObjectRef,
    /// The API version that the step's paths and body are written in, without the group.
    pub version: Text,
    /// The step applies to this incarnation of the object only. Empty for a manifest, and for an object that the
    /// plan itself creates.
    pub uid: Text,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// One atomic write of some fields, each on the condition that it still has its `before` value.
    Edit(Edit),
    /// An edit that the executor takes back when the plan ends, however it ends.
    Open(Edit),
    Create(Value),
    Delete,
    /// Changes no value, only who owns some fields.
    GiveBack(GiveBack),
    /// Adds an annotation and removes it again, so that a controller in back-off looks at the object now.
    Nudge,
    /// Writes nothing: the next step begins when the target is in this state.
    Wait(State),
    /// Writes nothing: if all of these come true within a short wait, the remaining steps are not needed.
    DoneIf(Vec<Until>),
    /// Writes nothing: the plan stops unless every ExtensionConfig answers Discovery. The target has no name.
    Probe,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Edit {
    pub changes: Vec<Change>,
    /// Whether to write through the `status` subresource.
    pub status: bool,
    /// For a field that its controller keeps overwriting: write again until this holds, a bounded number of times.
    pub repeat_until: Option<Until>,
    /// Whether a controller is meant to write these fields next, so that their values need not last.
    pub is_taken_over: bool,
    /// Other objects that must be alive just before the write, such as the owner that a reference will name.
    pub requires: Vec<Alive>,
    /// The same, for the write that takes this one back.
    pub undo_requires: Vec<Alive>,
    /// What `undo` writes to these fields instead of their old values; `before` is not looked at. An edit that has
    /// these is undone whole or not at all.
    pub undo: Vec<Change>,
    /// Where the list items that this edit adds belong. Any other is appended.
    pub places: Vec<Place>,
}

/// The annotation that a nudge adds and removes.
pub const NUDGE: &str = "extguard.dev/nudge";

/// The annotation of a pod template whose change restarts the workload.
pub const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";

/// Within a string that a [`Change`] writes, this becomes the resourceVersion that the write replaces.
pub const RESOURCE_VERSION: &str = "<resourceVersion>";

/// One incarnation of an object, which exists and is not being deleted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alive {
    pub object: ObjectRef,
    pub uid: Text,
}

/// The item at `path` goes in front of the first of `followers` that its list has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub path: FieldPath,
    pub followers: Vec<Segment>,
}

/// An object in a state that is waited for.
#[derive(Clone, Debug, PartialEq)]
pub struct Until {
    pub object: ObjectRef,
    pub state: State,
}

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    Gone,
    /// A workload has a ready pod.
    Running,
    /// A Service has a ready endpoint.
    Serving,
    /// The field has this value. An object that is gone has moved on too.
    Field(FieldPath, Value),
    /// The message in the field no longer has this error. A missing field has not, nor has an object that is gone.
    Lacks(FieldPath, String),
}

impl Until {
    /// The object that the executor may nudge while it waits for this.
    pub fn nudged(&self) -> Option<ObjectRef> {
        let makes_pods = self.object.group == kinds::DEPLOYMENT.group || self.object.is(&kinds::REPLICATION_CONTROLLER);
        match self.state {
            _ if self.object.cluster.is_some() => None,
            State::Running if makes_pods => Some(self.object.clone()),
            State::Serving | State::Lacks(..) => Some(self.object.clone()),
            State::Gone if !self.object.home().is_empty() => Some(kinds::NAMESPACE.object("", self.object.home())),
            State::Running | State::Gone | State::Field(..) => None,
        }
    }
}

/// `deployment/web (shop) has a ready pod`.
impl fmt::Display for Until {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.state {
            State::Gone => write!(f, "{} is gone", self.object),
            State::Running => write!(f, "{} has a ready pod", self.object),
            State::Serving => write!(f, "{} has a ready endpoint", self.object),
            State::Field(path, value) => write!(f, "{} has {path} = {value}", self.object),
            State::Lacks(..) => write!(f, "{} no longer reports being stuck", self.object),
        }
    }
}

impl Step {
    pub fn on(object: &Object, action: Action) -> Step {
        Step { target: object.id.clone(), version: object.version.clone(), uid: object.uid.clone(), action }
    }

    pub fn edit(object: &Object, changes: impl IntoIterator<Item = Change>) -> Step {
        Step::on(object, Action::Edit(Edit { changes: changes.into_iter().collect(), ..Edit::default() }))
    }

    pub fn open(object: &Object, change: Change) -> Step {
        Step::on(object, Action::Open(Edit { changes: vec![change], ..Edit::default() }))
    }

    pub fn create(id: ObjectRef, version: impl Into<Text>, body: Value) -> Step {
        Step { target: id, version: version.into(), uid: Text::EMPTY, action: Action::Create(body) }
    }

    /// Probes every object of a kind, which is read at `version`.
    pub fn probe(kind: &GroupKind, version: impl Into<Text>) -> Step {
        Step { target: kind.object("", ""), version: version.into(), uid: Text::EMPTY, action: Action::Probe }
    }

    pub fn changes(&self) -> &[Change] {
        match &self.action {
            Action::Edit(edit) | Action::Open(edit) => &edit.changes,
            Action::Create(_)
            | Action::Delete
            | Action::GiveBack(_)
            | Action::Nudge
            | Action::Wait(_)
            | Action::DoneIf(_)
            | Action::Probe => &[],
        }
    }
}
