//! VolumeAttachments, and what tells how long a node has been down.

use jiff::Timestamp;

use super::{Kind, Known, fields};
use crate::model::{GroupKind, Text, kinds};

fields! {
    pub struct Attachment {
        pub node: Known<Text> = "spec.nodeName",
        pub volume: Known<Text> = "spec.source.persistentVolumeName",
        pub is_attached: Known<bool> = "status.attached",
    }

    pub struct NodeOutage {
        conditions: Known<Vec<TimedCondition>> = "status.conditions",
    }

    struct TimedCondition {
        name: Text = "type",
        status: Text = "status",
        since: Text = "lastTransitionTime",
    }
}

impl Kind for Attachment {
    const KINDS: &[GroupKind] = &[kinds::VOLUME_ATTACHMENT];
}

impl Kind for NodeOutage {
    const KINDS: &[GroupKind] = &[kinds::NODE];
}

impl NodeOutage {
    fn ready(&self) -> Option<&TimedCondition> {
        self.conditions.as_ref().ok()?.iter().find(|condition| condition.name == "Ready")
    }

    /// Whether its kubelet has stopped reporting, rather than reporting a fault.
    pub fn is_silent(&self) -> bool {
        self.ready().is_some_and(|ready| ready.status == "Unknown")
    }

    pub fn since(&self) -> Option<Timestamp> {
        self.ready()?.since.parse().ok()
    }
}
