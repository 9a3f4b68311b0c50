//! The lines of a journal. This is a stored format: `tests/formats/journal-v1.jsonl` must stay readable.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::prose::listing;
use crate::model::{API_VERSION, ObjectRef, Text};
use crate::plan::managed_fields::FieldOwner;
use crate::plan::secrecy::withhold_change;
use crate::plan::{Alive, Change, Place};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "record", rename_all = "camelCase")]
pub enum Record {
    Run(Header),
    /// A write that is about to be sent.
    Intent(Write),
    /// The server accepted the write. `stored` has the fields to which it gave another value than the one sent.
    Written {
        number: u32,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        uid: Option<Text>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        stored: Vec<Change>,
    },
    Refused {
        number: u32,
    },
    /// The opening or nudge is no longer in force.
    Closed {
        number: u32,
    },
    End {
        ending: Ending,
    },
    /// Added later, by the `undo` with the id `by`; without one, it found nothing to write.
    Undone {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        by: Option<String>,
        complete: bool,
    },
    /// Added later: the undo has been undone in turn.
    Redone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Ending {
    Succeeded,
    Failed,
    Interrupted,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    pub api_version: String,
    pub id: String,
    pub started: Timestamp,
    pub summary: String,
    pub cluster: ClusterId,
    /// False for a run that saves nothing to restore from.
    pub undoable: bool,
    /// The run that this one takes back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undoes: Option<String>,
}

impl Header {
    pub fn new(summary: &str, cluster: ClusterId) -> Header {
        let started = Timestamp::now();
        // The process id keeps apart the runs that start in the same second.
        let id = format!("{}-{:04x}", started.strftime("%Y%m%d-%H%M%S"), std::process::id() & 0xffff);
        let (api_version, summary) = (API_VERSION.to_owned(), summary.to_owned());
        Header { api_version, id, started, summary, cluster, undoable: true, undoes: None }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClusterId {
    #[serde(deserialize_with = "without_credentials")]
    pub context: String,
    #[serde(deserialize_with = "without_credentials")]
    pub server: String,
    /// The uid of the namespace `kube-system`, if the user may read it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uid: Option<String>,
}

/// Earlier releases wrote the address as it was given. Redacted, it compares equal to the same address today.
fn without_credentials<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let text = String::deserialize(deserializer)?;
    Ok(if text.contains("://") { crate::model::redact::link(&text) } else { text })
}

impl ClusterId {
    /// A context's name proves nothing, and an address little: tunnels and local clusters reuse them. Where the
    /// address has to do, each object's uid still guards its write.
    pub fn is(&self, other: &ClusterId) -> bool {
        match (&self.uid, &other.uid) {
            (Some(one), Some(other)) => one == other,
            _ => self.server == other.server,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Write {
    pub number: u32,
    pub time: Timestamp,
    pub object: ObjectRef,
    pub version: Text,
    /// For a creation: the uid of the deleted object that it brings back, if any.
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub uid: Text,
    #[serde(flatten)]
    pub effect: Effect,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "camelCase")]
pub enum Effect {
    Edit(Fields),
    Open(Fields),
    Nudge(Fields),
    Create,
    Delete {
        /// Missing if the run has no undo, or the object holds credentials.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        saved: Option<Value>,
        /// Who owned the saved object's fields, if anyone applied it server-side.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        owners: Vec<FieldOwner>,
    },
}

/// What an edit changed, and all that it takes to change it back. See [`crate::plan::Edit`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Fields {
    pub changes: Vec<Change>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub status: bool,
    /// Where the removed list items were.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub places: Vec<Place>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub requires: Vec<Alive>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub undo_requires: Vec<Alive>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub undo: Vec<Change>,
    /// The changes that name a resourceVersion, as they were planned: an undo of the undo writes them anew.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub redo: Vec<Change>,
    /// Who owned the changed fields, if anyone applied the object server-side.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub owners: Vec<FieldOwner>,
}

impl Effect {
    pub fn name(&self) -> &'static str {
        match self {
            Effect::Edit(_) => "edit",
            Effect::Open(_) => "open",
            Effect::Nudge(_) => "nudge",
            Effect::Create => "create",
            Effect::Delete { .. } => "delete",
        }
    }

    pub fn fields(&self) -> Option<&Fields> {
        match self {
            Effect::Edit(fields) | Effect::Open(fields) | Effect::Nudge(fields) => Some(fields),
            Effect::Create | Effect::Delete { .. } => None,
        }
    }
}

impl Write {
    /// `validatingwebhookconfiguration/gate: webhooks[name=a.example.com].failurePolicy = "Ignore"`.
    pub fn describe(&self) -> String {
        let change = |change: &Change| match withhold_change(&self.object, change).after {
            Some(value) if value.is_object() || value.is_array() => format!("{} set", change.path),
            Some(value) => format!("{} = {value}", change.path),
            None => format!("{} removed", change.path),
        };
        match self.effect.fields() {
            Some(fields) => format!("{}: {}", self.object, listing(fields.changes.iter().map(change), 3)),
            None => format!("{}: {}d", self.object, self.effect.name()),
        }
    }
}
