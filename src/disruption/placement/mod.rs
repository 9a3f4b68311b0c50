//! Where a pod fits: the filters of the default scheduler, without its scores.
//!
//! A [`Cluster`] is the nodes and pods as they were read, and a [`NewPod`] is what one kind of pod asks of a node. Both
//! are worked out once. A [`Layout`] says who is where, and is cheap to copy and change. Nodes and pods are known by
//! their positions in the cluster; a replacement takes the position, and so the labels, of the pod that it replaces.
//!
//! Not modelled: limits on attached volumes, devices, and the storage capacity for claims that are not bound yet.

mod cluster;
mod fit;
mod layout;
mod new_pod;
mod terms;

pub use cluster::{Cluster, Phase, Resident};
pub use fit::Obstacle;
pub use layout::{Layout, NodeState};
pub use new_pod::{NewPod, Outlook};
