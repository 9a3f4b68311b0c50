//! One object that must go before another.

use serde::Serialize;
use serde_json::json;

use crate::graph::Reason;
use crate::model::{Assumption, ObjectRef, Text};

pub(super) const STILL_NEEDED: Assumption = Assumption::of("still-needed", "it is still needed");

/// `object` must be gone before `of` is deleted. It is the smallest thing in the way: a pod, and not its workload.
#[derive(Clone, Debug)]
pub struct Dependent {
    pub object: ObjectRef,
    /// Set where only this webhook of a configuration is in the way, and others in it are not.
    pub webhook: Option<Text>,
    pub of: ObjectRef,
    /// A clause about `object` that ends in the name of `of`. An assumed one must not refuse a deletion.
    pub reason: Reason,
    /// A finalizer of `of` merely waits for `object`, so that the other order does no harm.
    pub is_awaited: bool,
}

impl Dependent {
    pub(super) fn new(object: &ObjectRef, of: &ObjectRef, reason: Reason) -> Dependent {
        Dependent { object: object.clone(), webhook: None, of: of.clone(), reason, is_awaited: false }
    }
}

impl Serialize for Dependent {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Dependent { object, of, reason, .. } = self;
        let mut fields =
            json!({"object": object, "of": of, "reason": reason.to_string(), "certain": reason.is_certain()});
        if let Some(webhook) = &self.webhook {
            fields["webhook"] = json!(webhook);
        }
        fields.serialize(serializer)
    }
}
