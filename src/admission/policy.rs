//! Validating and mutating admission policies, their bindings and their parameters.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use super::cel::Expression;
use super::matching::{Condition, Filter, Match};
use super::{Operation, Request};
use crate::kinds::{AdmissionPolicy, Kind, PolicyBinding};
use crate::model::{Depth, GroupKind, LabelSelector, Object, ObjectRef, Presence, Resource, Text, View, kinds};

#[derive(Debug)]
pub struct Policy {
    pub id: ObjectRef,
    pub fails_closed: bool,
    pub parameter_kind: Option<GroupKind>,
    parameter_version: Text,
    pub filter: Filter,
    pub(super) conditions: Vec<Condition>,
    pub(super) validations: Vec<Condition>,
}

impl Policy {
    fn read(object: &Object) -> Option<Arc<Policy>> {
        let written = AdmissionPolicy::parse(object)?;
        let mut variables: BTreeMap<String, Expression> = BTreeMap::new();
        for variable in &written.variables {
            let expression = Expression::parse(&variable.source, &variables);
            variables.insert(variable.name.as_deref().unwrap_or_default().into(), expression);
        }
        let api_version = written.parameter_kind.as_ref().map_or("", |kind| kind.api_version.as_str());
        let parameter_version = api_version.rsplit('/').next().unwrap_or_default().into();
        Some(Arc::new(Policy {
            parameter_version,
            id: object.id.clone(),
            fails_closed: written.failure_policy.as_deref() != Some("Ignore"),
            parameter_kind: written.parameter_kind.map(|it| GroupKind::from_api_version(&it.api_version, &it.kind)),
            filter: Filter::of(&written.rules, &written.matches),
            conditions: Condition::list(&written.conditions, |source| Expression::parse(source, &variables)),
            validations: Condition::list(&written.validations, |source| Expression::parse(source, &variables)),
        }))
    }

    /// Whether its rules take the request.
    pub fn includes(&self, request: &Request, resource: &Resource) -> bool {
        // Policies never apply to policies and bindings, but do to webhook configurations.
        if request.target.group == kinds::POLICY.group && request.target.kind.contains("AdmissionPolicy") {
            return false;
        }
        // A mutating policy sees no deletion, even when its rules say `*`.
        if request.operation == Operation::Delete && self.id.is(&kinds::MUTATING_POLICY) {
            return false;
        }
        self.filter.includes(request, resource) && !self.filter.excludes(request, resource)
    }

    /// Whether `paramKind` names a version that its kind is known not to have.
    fn names_unserved_version(&self, view: &View, kind: &GroupKind) -> bool {
        let Some(resource) = view.snapshot.catalog.get(kind) else { return false };
        // Without discovery or a definition, the catalog has only the versions that some objects were written in.
        let was_discovered = !resource.verbs.is_empty() && !view.snapshot.coverage.stale_groups.contains(&kind.group);
        let is_defined = view.snapshot.get(&kinds::CRD.object("", resource.qualified_plural())).is_some();
        (was_discovered || is_defined) && !resource.versions.contains(&self.parameter_version)
    }
}

#[derive(Debug)]
pub struct ParameterRef {
    /// `None` when the selector picks the parameters.
    name: Option<Text>,
    selector: LabelSelector,
    /// `None` for the namespace of each request.
    pub namespace: Option<Text>,
    /// Whether a request is refused when there is none.
    pub required: bool,
}

#[derive(Debug)]
pub struct Binding {
    pub id: ObjectRef,
    policy: Text,
    pub denies: bool,
    /// Without rules it takes all that its policy does.
    pub filter: Filter,
    pub parameter: Option<ParameterRef>,
}

/// What a binding finds to evaluate its policy with.
#[derive(Debug)]
pub enum Parameters<'a> {
    /// The policy takes none.
    Unused,
    /// The policy is evaluated once for each; with none, the request passes.
    Found(Vec<&'a Arc<Object>>),
    /// Required and absent. The name is empty for a selector.
    Missing(ObjectRef),
    /// The kind itself is not served, which no setting of the binding forgives.
    NoSuchKind(GroupKind),
    /// The kind is served, but not at this version. To the API server that is the same.
    NoSuchVersion(GroupKind, Text),
    /// The parameter is looked for in the request's namespace, and the request has none. `Allow` does not forgive it.
    NamespaceNeeded(GroupKind),
    /// The reference has a namespace though this kind has none, which no setting of the binding forgives either.
    NamespaceNotAllowed(GroupKind),
    Unknown,
}

impl Binding {
    fn read(object: &Object) -> Option<Arc<Binding>> {
        let written = PolicyBinding::parse(object)?;
        Some(Arc::new(Binding {
            id: object.id.clone(),
            policy: written.policy,
            denies: written.actions.iter().any(|action| action == "Deny"),
            filter: Filter::of(&written.rules, &written.matches),
            parameter: written.parameter.map(|reference| ParameterRef {
                name: Some(reference.name).filter(|name| !name.is_empty()),
                selector: reference.selector,
                namespace: Some(reference.namespace).filter(|namespace| !namespace.is_empty()),
                required: reference.not_found_action.as_deref() != Some("Allow"),
            }),
        }))
    }

    /// The parameters for a request in `namespace`.
    pub fn parameters<'a>(&self, view: &View<'a>, policy: &Policy, namespace: &str) -> Parameters<'a> {
        let Some(kind) = &policy.parameter_kind else { return Parameters::Unused };
        if view.snapshot.lacks_kind(kind) {
            return Parameters::NoSuchKind(kind.clone());
        }
        if policy.names_unserved_version(view, kind) {
            return Parameters::NoSuchVersion(kind.clone(), policy.parameter_version.clone());
        }
        let Some(reference) = &self.parameter else { return Parameters::Unused };
        let namespace = match (view.snapshot.catalog.get(kind).map(|each| each.namespaced), &reference.namespace) {
            (Some(false), Some(_)) => return Parameters::NamespaceNotAllowed(kind.clone()),
            (_, Some(fixed)) => fixed.as_str(),
            (Some(false), None) => "",
            (Some(true), None) if namespace.is_empty() => return Parameters::NamespaceNeeded(kind.clone()),
            (Some(true), None) => namespace,
            (None, None) => return Parameters::Unknown,
        };
        let id = kind.object(namespace, reference.name.clone().unwrap_or_default());
        let (found, complete) = if reference.name.is_some() {
            let presence = view.find(&id, Depth::Metadata);
            (Vec::from_iter(presence.found()), !matches!(presence, Presence::Unknown))
        } else {
            let all = view.list(kind, namespace, Depth::Metadata);
            (
                all.filter(|each| reference.selector.matches(&each.labels)).collect(),
                view.snapshot.covers(kind, namespace),
            )
        };
        match (found.is_empty(), complete) {
            (true, false) => Parameters::Unknown,
            (true, true) if reference.required => Parameters::Missing(id),
            _ => Parameters::Found(found),
        }
    }

    /// Whether its own rules take a request that its policy takes.
    pub fn includes(&self, request: &Request, resource: &Resource) -> bool {
        let filter = &self.filter;
        !filter.excludes(request, resource) && (filter.rules.is_empty() || filter.includes(request, resource))
    }

    /// Whether the rules and selectors of the binding and of its policy take the request, or cannot be told not to.
    pub fn may_match(&self, view: &View, policy: &Policy, request: &Request) -> bool {
        let (resource, mut matched) = (request.resource(view), Match::default());
        policy.includes(request, &resource)
            && self.includes(request, &resource)
            && policy.filter.selects(view, request, &mut matched).is_some()
            && self.filter.selects(view, request, &mut matched).is_some()
    }

    /// Its parameter, in words.
    pub fn describe(&self, missing: &ObjectRef) -> String {
        match self.parameter.as_ref().filter(|reference| reference.name.is_none()) {
            Some(reference) if missing.namespace.is_empty() => {
                format!("a {} labelled {}", missing.kind, reference.selector)
            }
            Some(reference) => format!("a {} labelled {} in {}", missing.kind, reference.selector, missing.namespace),
            None => missing.to_string(),
        }
    }
}

/// Each binding with its policy. A binding without a policy does nothing.
pub fn bindings(view: &View) -> Rc<Vec<(Arc<Binding>, Arc<Policy>)>> {
    view.shared(|| {
        let mut pairs = pairs_of(view, &kinds::MUTATING_POLICY, &kinds::MUTATING_POLICY_BINDING);
        pairs.extend(pairs_of(view, &kinds::POLICY, &kinds::POLICY_BINDING));
        pairs
    })
}

fn pairs_of(view: &View, policy_kind: &GroupKind, binding_kind: &GroupKind) -> Vec<(Arc<Binding>, Arc<Policy>)> {
    let policies: BTreeMap<&Text, &Arc<Object>> =
        view.list(policy_kind, "", Depth::SelectedFields).map(|policy| (&policy.id.name, policy)).collect();
    let mut pairs = Vec::new();
    for object in view.list(binding_kind, "", Depth::SelectedFields) {
        if let Some(binding) = &*object.typed(Binding::read)
            && let Some(policy) = policies.get(&binding.policy)
            && let Some(policy) = &*policy.typed(Policy::read)
        {
            pairs.push((binding.clone(), policy.clone()));
        }
    }
    pairs
}
