//! What must go before an admission policy's parameter. Without it, the binding refuses all that the policy matches.

use std::collections::BTreeSet;

use super::cascade::{Cascade, DeletedBy};
use super::dependent::{Dependent, STILL_NEEDED};
use crate::admission::{self, Binding, Parameters, Policy, Request, User};
use crate::graph::Reason;
use crate::kinds::is_in_every_namespace;
use crate::model::{Object, ObjectRef, View, kinds};

pub(super) fn precedences<'a>(view: &View<'a>, cascade: &Cascade<'a>) -> Vec<Dependent> {
    let mut found: Vec<Dependent> = Vec::new();
    // Most clusters have no binding, and a caller that holds only some objects should not be asked for policies.
    let binding_kinds = [kinds::POLICY_BINDING, kinds::MUTATING_POLICY_BINDING];
    if binding_kinds.iter().all(|kind| view.snapshot.list(kind, "").next().is_none()) {
        return found;
    }
    for (binding, policy) in admission::bindings(view).iter() {
        let (Some(kind), Some(reference)) = (&policy.parameter_kind, &binding.parameter) else { continue };
        if !policy.fails_closed || !reference.required || cascade.contains(&policy.id) {
            continue;
        }
        let doomed = cascade.all.iter().map(|removal| &removal.object.id);
        let homes: BTreeSet<&str> = doomed.filter(|id| id.is(kind)).map(|id| id.namespace.as_str()).collect();
        for home in homes {
            let Parameters::Found(parameters) = binding.parameters(view, policy, home) else { continue };
            if !parameters.iter().all(|parameter| cascade.contains(&parameter.id)) {
                continue;
            }
            for parameter in parameters {
                found.extend(before_parameter(view, cascade, binding, policy, &parameter.id));
            }
        }
    }
    found
}

fn before_parameter(
    view: &View,
    cascade: &Cascade,
    binding: &Binding,
    policy: &Policy,
    parameter: &ObjectRef,
) -> Vec<Dependent> {
    let reason = Reason::naming("refuses all that its policy matches without", parameter);
    let names_namespace = binding.parameter.as_ref().is_some_and(|reference| reference.namespace.is_some());
    if names_namespace || parameter.namespace.is_empty() || cascade.contains(&binding.id) {
        return vec![Dependent::new(&binding.id, parameter, reason)];
    }
    // Each namespace has a parameter of its own, so the binding still serves the others, and must stay.
    let namespace = kinds::NAMESPACE.object("", &parameter.namespace);
    if !cascade.contains(&namespace) {
        return vec![Dependent::new(&binding.id, parameter, reason.assuming(STILL_NEEDED))];
    }
    // A parameter that goes with its namespace is left to it, and so outlives every wave.
    let goes_with_namespace = cascade.get(parameter).is_some_and(|removal| removal.deleted_by == DeletedBy::Namespace);
    let last = if goes_with_namespace { &namespace } else { parameter };
    let mut found: Vec<Dependent> = Vec::new();
    for object in cascade.all.iter().map(|removal| removal.object) {
        let is_beside = object.id.namespace == parameter.namespace && object.id != *parameter;
        if is_beside && !is_in_every_namespace(&object.id) && sees_deletion(view, binding, policy, object) {
            let words =
                format!("cannot be deleted without {parameter}, the parameter of {}, which goes with", binding.id);
            found.push(Dependent::new(&object.id, last, Reason::naming(words, &namespace)));
        }
    }
    found
}

fn sees_deletion(view: &View, binding: &Binding, policy: &Policy, object: &Object) -> bool {
    let mut requests: Vec<Request> = vec![Request::delete(object, User::Unknown)];
    if !object.finalizers.is_empty() {
        requests.push(Request::update(object, object, User::Unknown));
    }
    requests.iter().any(|request| binding.may_match(view, policy, request))
}
