//! What would refuse a request now. A working webhook may refuse it too, but only a dry run can show that.

use std::cell::{LazyCell, OnceCell, RefCell};

use serde_json::{Value, json};

use super::cel::{Scope, Verdict};
use super::matching::{self, Match};
use super::open_ended;
use super::request::as_shown_to_cel;
use super::{Binding, Parameters, Phase, Policy, Request, Webhooks, bindings};
use crate::model::{Assumption, Depth, OMITTED, Object, ObjectRef, Resource, Text, View, kinds};

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    /// A fail-closed webhook that cannot be called. `by` is its configuration.
    DeadWebhook { webhook: Text },
    /// A fail-closed webhook with a match condition that fails on this request.
    FaultyCondition { webhook: Text },
    /// `by` is the binding. `forgivable` says whether `parameterNotFoundAction: Allow` would let the request pass.
    MissingParameter { forgivable: bool },
    /// A healthy policy says no. `by` is the binding.
    Denied { policy: ObjectRef },
}

#[derive(Clone, Debug)]
pub struct Refusal {
    pub by: ObjectRef,
    pub cause: Cause,
    /// A clause: "webhook a.example.com fails closed and service/a (shop) does not exist".
    pub reason: String,
    /// Empty when the refusal is certain.
    pub assumptions: Vec<Assumption>,
}

impl Refusal {
    pub fn is_certain(&self) -> bool {
        self.assumptions.is_empty()
    }
}

pub fn refusals(view: &View, request: &Request) -> Vec<Refusal> {
    let mut found: Vec<Refusal> = Vec::new();
    for (webhook, matched) in Webhooks::of(view).intercepting(view, request, |webhook| webhook.fails_closed) {
        let name = webhook.name.clone();
        let (cause, why) = match (matched.faulty_condition, webhook.why_dead(view)) {
            (Some(label), _) => {
                (Cause::FaultyCondition { webhook: name }, format!("its match condition {label} fails"))
            }
            (None, Some(why)) => (Cause::DeadWebhook { webhook: name }, why),
            (None, None) => continue,
        };
        let reason = format!("webhook {} fails closed and {why}", webhook.name);
        found.push(Refusal { by: webhook.configuration.clone(), cause, reason, assumptions: matched.assumptions });
    }
    found.extend(policy_refusals(view, request, true));
    found
}

/// The refusals by bindings that lack their parameter and, if `validate` is set, by working policies.
pub fn policy_refusals(view: &View, request: &Request, validate: bool) -> Vec<Refusal> {
    let bindings = bindings(view);
    let resource = LazyCell::new(|| request.resource(view));
    // Many policies judge one request, and its variables are costly to make.
    let scope: OnceCell<RefCell<Scope>> = OnceCell::new();
    let mut refusals = Vec::new();
    for (binding, policy) in bindings.iter() {
        if (validate || policy.parameter_kind.is_some()) && policy.includes(request, &resource) {
            refusals.extend(refusal_by(view, binding, policy, request, &resource, validate.then_some(&scope)));
        }
    }
    refusals
}

/// Validations are judged if there is a place for their `scope`.
fn refusal_by(
    view: &View,
    binding: &Binding,
    policy: &Policy,
    request: &Request,
    resource: &Resource,
    scope: Option<&OnceCell<RefCell<Scope>>>,
) -> Option<Refusal> {
    let mut matched = Match::default();
    policy.filter.selects(view, request, &mut matched)?;
    let parameters = binding.parameters(view, policy, request.target.home());
    // A policy that cannot be set up fails before its bindings are looked at.
    if !matches!(parameters, Parameters::NoSuchKind(_) | Parameters::NoSuchVersion(..)) {
        if !binding.includes(request, resource) {
            return None;
        }
        binding.filter.selects(view, request, &mut matched)?;
    }
    let missing = |what: String, forgivable: bool| {
        let reason = format!("binding {} of policy {} lacks its parameter, {what}", binding.id.name, policy.id.name);
        let (cause, assumptions) = (Cause::MissingParameter { forgivable }, matched.assumptions.clone());
        policy.fails_closed.then(|| Refusal { by: binding.id.clone(), cause, reason, assumptions })
    };
    let denial = |parameter: Option<&Object>, shown: Value| {
        let mut scope = scope?.get_or_init(|| RefCell::new(policy_scope(view, request))).borrow_mut();
        scope.insert("params", shown);
        let (message, assumptions) = denial(view, policy, request, parameter, &scope, matched.clone())?;
        let reason = format!("policy {} denies it through binding {}: {message}", policy.id.name, binding.id.name);
        Some(Refusal {
            by: binding.id.clone(),
            cause: Cause::Denied { policy: policy.id.clone() },
            reason,
            assumptions,
        })
    };
    match parameters {
        Parameters::Missing(id) => missing(binding.describe(&id), true),
        Parameters::NoSuchKind(kind) => missing(format!("since the kind {kind} is not served"), false),
        Parameters::NoSuchVersion(kind, version) => missing(format!("since {kind} is not served at {version}"), false),
        Parameters::NamespaceNeeded(kind) => {
            missing(format!("since it looks for a {kind} in the namespace of an object that has none"), false)
        }
        Parameters::NamespaceNotAllowed(kind) => missing(format!("since it looks for a {kind} in a namespace"), false),
        _ if scope.is_none() || !binding.denies => None,
        Parameters::Unused => denial(None, Value::Null),
        Parameters::Unknown => denial(None, OMITTED.into()),
        Parameters::Found(found) => {
            let denials = found.iter().filter_map(|each| denial(Some(each), as_shown_to_cel(each)));
            denials.min_by_key(|refusal| refusal.assumptions.len())
        }
    }
}

fn policy_scope(view: &View, request: &Request) -> Scope {
    let mut scope = matching::scope(view, request, Phase::Validating);
    let namespace = view.snapshot.get(&kinds::NAMESPACE.object("", &request.target.namespace));
    let mut shown: Value = namespace.map_or(OMITTED.into(), |each| as_shown_to_cel(each));
    if request.namespace_terminates && namespace.is_some_and(|each| each.deleted.is_none()) {
        shown["metadata"]["deletionTimestamp"] = view.now.to_string().into();
        shown["status"] = open_ended(json!({"phase": "Terminating"}));
    }
    scope.insert("namespaceObject", shown);
    scope
}

/// The message of the validation that denies the request, or may, and what that assumes.
fn denial(
    view: &View,
    policy: &Policy,
    request: &Request,
    parameter: Option<&Object>,
    scope: &Scope,
    mut matched: Match,
) -> Option<(Text, Vec<Assumption>)> {
    if let Some(parameter) = parameter
        && policy.conditions.iter().chain(&policy.validations).any(|each| each.expression.misses("params", scope))
    {
        view.find(&parameter.id, Depth::Whole);
    }
    matching::meets(view, &policy.conditions, request, scope, &mut matched)?;
    if let Some(label) = matched.faulty_condition {
        return policy.fails_closed.then(|| (format!("its match condition {label} fails").into(), matched.assumptions));
    }
    let mut undecided: Option<Text> = None;
    for validation in &policy.validations {
        match validation.evaluate(view, request, scope) {
            Verdict::False => return Some((validation.label.clone(), matched.assumptions)),
            Verdict::Error if policy.fails_closed => return Some((validation.label.clone(), matched.assumptions)),
            Verdict::Unknown => undecided = undecided.or(Some(validation.label.clone())),
            Verdict::True | Verdict::Error => {}
        }
    }
    matched
        .assumptions
        .push(Assumption::of("validation-undecided", "its validation could not be decided, and may fail"));
    Some((undecided?, matched.assumptions))
}
