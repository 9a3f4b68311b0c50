//! Claims and the volumes that they are bound to.

use std::sync::Arc;

use super::{Kind, Known, NodeTerm, fields};
use crate::model::{Depth, GroupKind, Object, Text, View, kinds};

fields! {
    pub struct Claim {
        /// Empty until it is bound.
        pub volume: Known<Text> = "spec.volumeName",
        pub access_modes: Known<Vec<Text>> = "spec.accessModes",
    }

    pub(super) struct VolumeFields {
        spec: Known<Volume> = "spec",
    }

    pub struct Volume {
        access_modes: Vec<Text> = "accessModes",
        /// A node must match one of them. Empty for any node.
        pub node_terms: Vec<NodeTerm> = "nodeAffinity.required.nodeSelectorTerms",
        pub csi_driver: Option<Text> = "csi.driver",
        local_path: Option<Text> = "local.path",
        host_path: Option<Text> = "hostPath.path",
        nfs_path: Option<Text> = "nfs.path",
    }

    pub struct CsiDriver {
        /// Unset means that it is.
        pub attach_required: Known<Option<bool>> = "spec.attachRequired",
    }
}

impl Kind for Claim {
    const KINDS: &[GroupKind] = &[kinds::PERSISTENT_VOLUME_CLAIM];
}

impl Kind for VolumeFields {
    const KINDS: &[GroupKind] = &[kinds::PERSISTENT_VOLUME];
}

impl Kind for CsiDriver {
    const KINDS: &[GroupKind] = &[kinds::CSI_DRIVER];
}

impl Volume {
    /// `None` means unknown.
    pub fn of(object: &Object) -> Option<Volume> {
        VolumeFields::parse(object)?.spec.ok()
    }

    /// The volume that a claim is bound to. `None` if it is unbound, or if either was not read.
    pub fn behind<'a>(view: &View<'a>, namespace: &str, claim: &str) -> Option<(&'a Arc<Object>, Volume)> {
        let claim = view.find(&kinds::PERSISTENT_VOLUME_CLAIM.object(namespace, claim), Depth::SelectedFields);
        let name = Claim::parse(claim.found()?)?.volume.ok().filter(|name| !name.is_empty())?;
        let object = view.find(&kinds::PERSISTENT_VOLUME.object("", name), Depth::SelectedFields).found()?;
        Some((object, Volume::of(object)?))
    }

    /// Whether its data is on a node's own disk.
    pub fn is_local(&self) -> bool {
        self.local_path.is_some() || self.host_path.is_some()
    }

    pub fn is_for_one_pod(&self) -> bool {
        self.access_modes.iter().any(|mode| mode == "ReadWriteOncePod")
    }

    /// Whether it must be detached from one node before a pod on another can use it.
    pub fn attaches_to_one_node(&self, view: &View) -> bool {
        let is_shared = self.access_modes.iter().any(|mode| mode == "ReadWriteMany" || mode == "ReadOnlyMany");
        if is_shared || self.access_modes.is_empty() || self.is_local() || self.nfs_path.is_some() {
            return false;
        }
        let Some(driver) = &self.csi_driver else { return true };
        let driver = view.find(&kinds::CSI_DRIVER.object("", driver), Depth::SelectedFields).found();
        driver
            .and_then(|object| CsiDriver::parse(object))
            .is_none_or(|driver| driver.attach_required != Ok(Some(false)))
    }
}
