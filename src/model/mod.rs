//! What is known about a cluster: its objects, its kinds, and how much of it was read.
//!
//! Files, a live cluster and the operator's cache all become one [`Snapshot`]. Analyses read it through a [`View`],
//! which tells "absent" from "not seen" and collects what they would like to have fetched.

mod assumed_webhook;
mod assumption;
mod builtin;
mod catalog;
mod coverage;
mod hash;
mod identity;
pub mod json;
pub mod kinds;
mod label_index;
pub mod malformed;
mod metadata;
pub mod names;
pub mod namesakes;
mod object;
mod path;
pub mod prose;
pub mod redact;
mod reference;
mod selector;
mod snapshot;
mod text;
mod truth;
mod view;

pub use assumed_webhook::AssumedWebhook;
pub use assumption::Assumption;
pub use catalog::{Catalog, Resource};
pub use coverage::{Coverage, Gap, Handshake, Origin, REREAD_SPAN, ReadFailure};
pub use hash::{FastMap, FastSet, FastState};
pub use identity::ClusterIdentity;
pub use json::{Json, OMITTED};
pub use label_index::{FEW, LabelIndex};
pub use metadata::Metadata;
pub use object::{Body, Depth, Labels, Location, Manager, Object, OwnerReference};
pub use path::{Path, matches_pattern};
pub use reference::{GroupKind, ObjectRef};
pub use selector::LabelSelector;
pub use snapshot::Snapshot;
pub use text::{Str, Text};
pub use truth::Truth;
pub use view::{Need, Needs, Presence, View};

/// The `apiVersion` of every document that extguard prints or stores.
pub const API_VERSION: &str = "extguard.dev/v1";
