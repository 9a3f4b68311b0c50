//! A webhook as it will be once a program has run, where manifests do not show that.

use serde_json::Value;

use super::{Assumption, ObjectRef, Text};

#[derive(Clone, Debug)]
pub struct AssumedWebhook {
    /// It need not exist.
    pub configuration: ObjectRef,
    pub name: Text,
    /// Fields of the webhook's entry. They are added to those that are written, if it is.
    pub fields: Value,
    /// What the program is called.
    pub by: String,
    /// What a request that it intercepts rests on. `None` if the program only makes it intercept less.
    pub assumption: Option<Assumption>,
}
