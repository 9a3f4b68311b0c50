//! Nodes, and the Leases by which nodes and controllers show that they are alive.

use super::conditions::BriefConditions;
use super::{Kind, fields};
use crate::model::{GroupKind, Text, kinds};

fields! {
    pub struct Node {
        addresses: Vec<NodeAddress> = "status.addresses",
        conditions: BriefConditions = "status.conditions",
    }

    struct NodeAddress {
        address: Text = "address",
    }

    pub struct Lease {
        pub holder: Text = "spec.holderIdentity",
    }
}

impl Kind for Node {
    const KINDS: &[GroupKind] = &[kinds::NODE];
}

impl Node {
    pub fn has_address(&self, host: &str) -> bool {
        self.addresses.iter().any(|each| each.address == host)
    }

    /// `None` when no kubelet has reported yet.
    pub fn is_ready(&self) -> Option<bool> {
        self.conditions.is_true("Ready")
    }
}

impl Kind for Lease {
    const KINDS: &[GroupKind] = &[kinds::LEASE];
}
