//! ValidatingAdmissionPolicies, their bindings and their parameters.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use super::cel::Expression;
use super::matching::{Condition, Filter};
use crate::model::{Depth, GroupKind, Json, LabelSelector, Object, ObjectRef, Presence, Text, View, kinds};

#[derive(Debug)]
pub struct Policy {
    pub id: ObjectRef,
    pub fails_closed: bool,
    pub parameter_kind: Option<GroupKind>,
    pub filter: Filter,
    pub(super) conditions: Vec<Condition>,
    pub(super) validations: Vec<Condition>,
}

impl Policy {
    fn read(object: &Object) -> Policy {
        let spec = object.json().at("spec");
        let mut variables: BTreeMap<String, Expression> = BTreeMap::new();
        for entry in spec.list("variables") {
            let expression = Expression::parse(entry.text("expression").unwrap_or_default(), &variables);
            variables.insert(entry.text("name").unwrap_or_default().into(), expression);
        }
        let kind = spec.text("paramKind.apiVersion").zip(spec.text("paramKind.kind"));
        Policy {
            id: object.id.clone(),
            fails_closed: spec.text("failurePolicy") != Some("Ignore"),
            parameter_kind: kind.map(|(api_version, kind)| GroupKind::from_api_version(api_version, kind)),
            filter: Filter::of(spec.at("matchConstraints"), "resourceRules"),
            conditions: Condition::list(spec.list("matchConditions"), "name", &variables),
            validations: Condition::list(spec.list("validations"), "message", &variables),
        }
    }
}

#[derive(Debug)]
pub struct ParameterRef {
    /// `None` when the selector picks the parameters.
    name: Option<Text>,
    selector: LabelSelector,
    /// `None` for the namespace of each request.
    pub namespace: Option<Text>,
    required: bool,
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
    /// The reference has a namespace though this kind has none, which no setting of the binding forgives either.
    NamespaceNotAllowed(GroupKind),
    Unknown,
}

impl Binding {
    fn read(object: &Object) -> Binding {
        let spec = object.json().at("spec");
        let reference = spec.at("paramRef");
        let set = |field: &str| reference.text(field).filter(|text| !text.is_empty()).map(Text::from);
        Binding {
            id: object.id.clone(),
            policy: spec.text("policyName").unwrap_or_default().into(),
            denies: spec.texts("validationActions").any(|action| action == "Deny"),
            filter: Filter::of(spec.at("matchResources"), "resourceRules"),
            parameter: reference.is_object().then(|| ParameterRef {
                name: set("name"),
                selector: LabelSelector::parse(reference.at("selector")).unwrap_or_default(),
                namespace: set("namespace"),
                required: reference.text("parameterNotFoundAction") != Some("Allow"),
            }),
        }
    }

    /// The parameters for a request in `namespace`.
    pub fn parameters<'a>(&self, view: &View<'a>, policy: &Policy, namespace: &str) -> Parameters<'a> {
        let Some(kind) = &policy.parameter_kind else { return Parameters::Unused };
        if view.snapshot.lacks_kind(kind) {
            return Parameters::NoSuchKind(kind.clone());
        }
        let Some(reference) = &self.parameter else { return Parameters::Unused };
        let namespace = match (view.snapshot.catalog.get(kind).map(|each| each.namespaced), &reference.namespace) {
            (Some(false), Some(_)) => return Parameters::NamespaceNotAllowed(kind.clone()),
            (_, Some(fixed)) => fixed.as_str(),
            (Some(false), None) => "",
            (Some(true), None) if !namespace.is_empty() => namespace,
            _ => return Parameters::Unknown,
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
        let policies: BTreeMap<&Text, &Arc<Object>> =
            view.list(&kinds::POLICY, "", Depth::SelectedFields).map(|policy| (&policy.id.name, policy)).collect();
        let bindings =
            view.list(&kinds::POLICY_BINDING, "", Depth::SelectedFields).map(|object| object.typed(Binding::read));
        bindings
            .filter_map(|binding| Some((binding.clone(), policies.get(&binding.policy)?.typed(Policy::read))))
            .collect()
    })
}
