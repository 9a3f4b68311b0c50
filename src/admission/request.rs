//! A write, as admission sees it.

use std::rc::Rc;

use serde_json::{Value, json};

use super::cel::open_ended;
use crate::model::{Depth, GroupKind, Labels, OMITTED, Object, ObjectRef, Resource, Text, View, kinds};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Create,
    Update,
    Delete,
}

impl Operation {
    pub fn name(self) -> &'static str {
        match self {
            Operation::Create => "CREATE",
            Operation::Update => "UPDATE",
            Operation::Delete => "DELETE",
        }
    }
}

/// A generated name exists only from the second phase on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Mutating,
    Validating,
}

#[derive(Clone, Debug, PartialEq)]
pub enum User {
    /// A person or a controller that cannot be named: a condition on the user is unknown.
    Unknown,
    Named {
        name: Text,
        groups: Vec<Text>,
    },
}

impl User {
    pub fn named(name: impl Into<Text>, groups: &[&str]) -> User {
        let groups = groups.iter().chain(&["system:authenticated"]).map(|group| Text::from(*group)).collect();
        User::Named { name: name.into(), groups }
    }

    pub fn service_account(namespace: &str, name: &str) -> User {
        let groups = ["system:serviceaccounts", &format!("system:serviceaccounts:{namespace}")];
        User::named(format!("system:serviceaccount:{namespace}:{name}"), &groups)
    }

    pub fn controller_manager() -> User {
        User::named("system:kube-controller-manager", &[])
    }

    pub fn api_server() -> User {
        User::named("system:apiserver", &["system:masters"])
    }

    /// A controller of the controller manager, such as `namespace-controller` or `generic-garbage-collector`. Each
    /// has an account of its own in the usual set-up; a cluster shows that it is otherwise by having none.
    pub fn controller(view: &View, name: &str) -> User {
        let account = |name: &str| view.find(&kinds::SERVICE_ACCOUNT.object("kube-system", name), Depth::Metadata);
        let is_absent = |name: &str| matches!(account(name), crate::model::Presence::Absent);
        if view.is_of_cluster() && is_absent("replicaset-controller") && !is_absent("default") {
            return User::controller_manager();
        }
        User::service_account("kube-system", name)
    }

    fn to_json(&self) -> Value {
        match self {
            User::Unknown => json!(OMITTED),
            User::Named { name, groups } => open_ended(json!({"username": name, "groups": groups})),
        }
    }
}

/// What only CEL looks at.
pub struct Payload {
    pub user: User,
    /// Null for a deletion.
    pub object: Value,
    /// Null for a creation.
    pub old_object: Value,
}

#[derive(Clone)]
pub struct Request<'a> {
    pub operation: Operation,
    /// The object written to. Its name is empty when the server generates it.
    pub target: ObjectRef,
    pub version: Text,
    pub subresource: &'static str,
    /// The labels of the new and of the old object, of which an object selector needs to match one.
    pub labels: Vec<Labels>,
    /// Built only when a condition asks, as few do.
    pub payload: Rc<dyn Fn(Phase) -> Payload + 'a>,
    /// The object whose whole body would fill in what the payload omits.
    pub source: Option<ObjectRef>,
    /// Set for a write that is foreseen, and sent only once its namespace is being deleted.
    pub namespace_terminates: bool,
}

impl<'a> Request<'a> {
    pub fn create(object: &'a Object, user: User) -> Request<'a> {
        Request::of(Operation::Create, object, Some(object), None, user)
    }

    /// For a write that changes nothing admission cares about, pass the same object twice.
    pub fn update(before: &'a Object, after: &'a Object, user: User) -> Request<'a> {
        Request::of(Operation::Update, before, Some(after), Some(before), user)
    }

    pub fn delete(object: &'a Object, user: User) -> Request<'a> {
        Request::of(Operation::Delete, object, None, Some(object), user)
    }

    /// An Eviction is an object of its own, without the pod's labels.
    pub fn eviction(pod: &Object) -> Request<'a> {
        let metadata = json!({"name": pod.id.name, "namespace": pod.id.namespace});
        let object =
            json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata, "deleteOptions": OMITTED});
        Request {
            operation: Operation::Create,
            target: pod.id.clone(),
            version: pod.version.clone(),
            subresource: "eviction",
            labels: vec![Labels::new()],
            payload: Rc::new(move |_| Payload { user: User::Unknown, object: object.clone(), old_object: Value::Null }),
            source: None,
            namespace_terminates: false,
        }
    }

    /// The eviction API takes each ready pod off its budget's allowance, with a write that passes through admission.
    pub fn budget_status(budget: &'a Object) -> Request<'a> {
        Request::update(budget, budget, User::api_server()).through("status")
    }

    fn of(
        operation: Operation,
        target: &Object,
        new: Option<&'a Object>,
        old: Option<&'a Object>,
        user: User,
    ) -> Request<'a> {
        let shown = |object: Option<&Object>| object.map(as_shown_to_cel).unwrap_or_default();
        Request {
            operation,
            target: target.id.clone(),
            version: target.version.clone(),
            subresource: "",
            labels: new.iter().chain(&old).map(|object| Labels::clone(&object.labels)).collect(),
            payload: Rc::new(move |_| Payload { user: user.clone(), object: shown(new), old_object: shown(old) }),
            source: old.map(|object| object.id.clone()),
            namespace_terminates: false,
        }
    }

    pub fn through(self, subresource: &'static str) -> Request<'a> {
        Request { subresource, ..self }
    }

    pub fn resource(&self, view: &View) -> Resource {
        let guess = || Resource::guessed_from(&Object::new(self.target.clone(), self.version.clone()));
        view.snapshot.catalog.get(&self.target.group_kind()).cloned().unwrap_or_else(guess)
    }

    /// The `request` variable. The server leaves empty fields out, so that reading one is an error.
    pub(super) fn to_json(&self, view: &View, payload: &Payload) -> Value {
        let kind = match payload.object["kind"].as_str().zip(payload.object["apiVersion"].as_str()) {
            Some((kind, api_version)) => GroupKind::from_api_version(api_version, kind),
            None => self.target.group_kind(),
        };
        let kind = json!({"group": kind.group, "version": self.version, "kind": kind.kind});
        let resource =
            json!({"group": self.target.group, "version": self.version, "resource": self.resource(view).plural});
        let name = payload.object["metadata"]["name"].as_str().unwrap_or(&self.target.name);
        let mut request = json!({
            "uid": OMITTED, "kind": kind, "requestKind": kind, "resource": resource, "requestResource": resource,
            "operation": self.operation.name(), "userInfo": payload.user.to_json(), "dryRun": false, "options": OMITTED,
        });
        let optional = [
            ("name", name),
            ("namespace", self.target.home()),
            ("subResource", self.subresource),
            ("requestSubResource", self.subresource),
        ];
        for (key, value) in optional.into_iter().filter(|(_, value)| !value.is_empty()) {
            request[key] = json!(value);
        }
        request
    }
}

/// The object, marked where it is not held.
pub fn as_shown_to_cel(object: &Object) -> Value {
    let mut value = object.to_json();
    value["metadata"]["managedFields"] = json!(OMITTED);
    if object.depth == Depth::Metadata { open_ended(value) } else { value }
}
