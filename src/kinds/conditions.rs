//! `status.conditions`.

use super::{Field, fields};
use crate::model::{Object, Text};

fields! {
    pub struct Conditions {
        pub all: Vec<Condition> = "",
    }

    pub struct Condition {
        pub name: Text = "type",
        status: Text = "status",
        pub reason: Option<Text> = "reason",
        pub message: Option<Text> = "message",
    }

    /// Conditions without their reasons and messages, for kinds of which a cluster has thousands.
    pub struct BriefConditions {
        all: Vec<BriefCondition> = "",
    }

    struct BriefCondition {
        name: Text = "type",
        status: Text = "status",
    }
}

impl Conditions {
    /// Those of an object of any kind. `None` if they were not kept.
    pub fn of(object: &Object) -> Option<Conditions> {
        Conditions::read(super::fields::at(object.json(), "status.conditions")).ok()
    }

    pub fn get(&self, name: &str) -> Option<&Condition> {
        self.all.iter().find(|condition| condition.name == name)
    }
}

impl Condition {
    pub fn is_true(&self) -> bool {
        self.status == "True"
    }

    pub fn is_false(&self) -> bool {
        self.status == "False"
    }
}

impl BriefConditions {
    /// `None` when nobody has written this condition.
    pub fn is_true(&self, name: &str) -> Option<bool> {
        self.all.iter().find(|condition| condition.name == name).map(|condition| condition.status == "True")
    }
}
