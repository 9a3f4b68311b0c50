//! What a plan takes for granted about objects that it does not write to.

use std::fmt;

use crate::model::{ObjectRef, Text};

/// The executor looks at each of a plan's facts just before its first step. If one has ended, the reason for the plan
/// may have ended with it, so the caller plans again.
#[derive(Clone, Debug, PartialEq)]
pub enum Fact {
    Absent(ObjectRef),
    /// The same incarnation exists, with the same spec. `version` is the API version to read it in.
    Unchanged {
        object: ObjectRef,
        version: Text,
        uid: Text,
        generation: Option<i64>,
    },
    /// The Service has no ready endpoint.
    NotServing(ObjectRef),
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Fact::Absent(object) => write!(f, "{object} does not exist"),
            Fact::Unchanged { object, .. } => write!(f, "{object} is as it was read"),
            Fact::NotServing(object) => write!(f, "{object} has no ready endpoint"),
        }
    }
}
