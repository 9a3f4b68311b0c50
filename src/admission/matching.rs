//! The filters that webhooks and policies share: rules, selectors and match conditions.

use kube::core::{Expression as Requirement, SelectorExt};

use super::cel::{Expression, Memo, Scope, Verdict};
use super::{Operation, Phase, Request};
use crate::kinds::{self as written, MatchResources, Rule};
use crate::model::{Assumption, Depth, LabelSelector, Labels, Presence, Resource, Text, Truth, View, kinds};

pub const NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// A request that is, or may be, intercepted.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Match {
    /// What could not be decided, and is assumed to match. Empty for a certain match.
    pub assumptions: Vec<Assumption>,
    /// A condition whose evaluation fails. The failure policy then applies without any call.
    pub faulty_condition: Option<Text>,
}

#[derive(Debug)]
pub struct ResourceRule {
    pub operations: Vec<Text>,
    pub groups: Vec<Text>,
    pub versions: Vec<Text>,
    pub resources: Vec<Text>,
    /// Policies only. Empty for all.
    names: Vec<Text>,
    scope: Text,
}

impl ResourceRule {
    fn of(rule: &Rule) -> ResourceRule {
        ResourceRule {
            operations: rule.operations.clone(),
            groups: rule.groups.clone(),
            versions: rule.versions.clone(),
            resources: rule.resources.clone(),
            names: rule.names.clone(),
            scope: rule.scope.clone().unwrap_or(Text::of("*")),
        }
    }

    /// `*` covers every resource but no subresource; `pods/*` covers pods themselves too.
    pub fn covers(&self, request: &Request, resource: &Resource, equivalent: bool) -> bool {
        let has = |list: &[Text], wanted: &str| list.iter().any(|each| each == "*" || each == wanted);
        let names_resource = |entry: &Text| {
            let Some(rest) = entry.strip_prefix('*').or_else(|| entry.strip_prefix(resource.plural.as_str())) else {
                return false;
            };
            match rest.strip_prefix('/') {
                Some(subresource) => subresource == "*" || subresource == request.subresource,
                None => rest.is_empty() && request.subresource.is_empty(),
            }
        };
        has(&self.operations, request.operation.name())
            && has(&self.groups, &request.target.group)
            && self.resources.iter().any(names_resource)
            && self.scope != if resource.namespaced { "Cluster" } else { "Namespaced" }
            && (self.names.is_empty() || self.names.contains(&request.target.name))
            && (has(&self.versions, &request.version)
                || equivalent && resource.versions.iter().any(|version| has(&self.versions, version)))
    }
}

/// The rules and selectors of a webhook, a policy or a binding.
#[derive(Debug)]
pub struct Filter {
    pub rules: Vec<ResourceRule>,
    excluded: Vec<ResourceRule>,
    pub equivalent: bool,
    pub namespaces: LabelSelector,
    pub objects: LabelSelector,
}

impl Filter {
    pub fn of(rules: &[Rule], matches: &MatchResources) -> Filter {
        Filter {
            rules: rules.iter().map(ResourceRule::of).collect(),
            excluded: matches.excluded.iter().map(ResourceRule::of).collect(),
            equivalent: matches.match_policy.as_deref() != Some("Exact"),
            namespaces: matches.namespaces.clone(),
            objects: matches.objects.clone(),
        }
    }

    pub fn includes(&self, request: &Request, resource: &Resource) -> bool {
        self.rules.iter().any(|rule| rule.covers(request, resource, self.equivalent))
    }

    pub fn excludes(&self, request: &Request, resource: &Resource) -> bool {
        self.excluded.iter().any(|rule| rule.covers(request, resource, self.equivalent))
    }

    /// Applies both selectors, noting in `found` what it assumes. `None` when they rule the request out.
    pub fn selects(&self, view: &View, request: &Request, found: &mut Match) -> Option<()> {
        if !self.selects_object(request) {
            return None;
        }
        let is_itself_written = request.target.is(&kinds::NAMESPACE) && request.operation != Operation::Delete;
        let truth = match (request.target.home().as_str(), request.labels.first()) {
            ("", _) => Truth::True,
            (_, Some(new)) if is_itself_written && request.subresource.is_empty() => {
                self.namespaces.matches(new).into()
            }
            (namespace, _) => self.selects_namespace(view, namespace),
        };
        if truth == Truth::Unknown {
            let namespace = request.target.home();
            let text = format!("namespace {namespace} was not seen, and may match {}", self.namespaces);
            found.assumptions.push(Assumption::new("namespace-matches", text));
        }
        (truth != Truth::False).then_some(())
    }

    pub fn selects_object(&self, request: &Request) -> bool {
        request.labels.iter().any(|labels| self.objects.matches(labels))
    }

    pub fn selects_namespace(&self, view: &View, namespace: &str) -> Truth {
        if self.namespaces.selects_all() {
            return Truth::True;
        }
        if let Some(object) = view.snapshot.get(&kinds::NAMESPACE.object("", namespace))
            && object.labels.contains_key(NAME_LABEL)
        {
            return self.namespaces.matches(&object.labels).into();
        }
        let (labels, known) = namespace_labels(view, namespace);
        let truths = self.namespaces.requirements().map(|(key, requirement)| {
            // Manifests never include kube-system, and nobody opts it in by accident.
            let opts_in = matches!(requirement, Requirement::In(..) | Requirement::Equal(..) | Requirement::Exists(_));
            let decided = known || key == NAME_LABEL || (opts_in && namespace == "kube-system");
            if decided { requirement.matches(&labels).into() } else { Truth::Unknown }
        });
        truths.min().unwrap_or(Truth::True)
    }
}

/// A namespace's labels, and whether those are all. One that does not exist would be created with its name alone.
pub fn namespace_labels(view: &View, namespace: &str) -> (Labels, bool) {
    let presence = view.find(&kinds::NAMESPACE.object("", namespace), Depth::Metadata);
    let mut labels = presence.found().map(|object| Labels::clone(&object.labels)).unwrap_or_default();
    labels.insert(NAME_LABEL.into(), namespace.into());
    (labels, !matches!(presence, Presence::Unknown))
}

/// A match condition, with its name; or a policy's validation, with its message.
#[derive(Debug)]
pub struct Condition {
    pub label: Text,
    pub expression: Expression,
}

impl Condition {
    pub fn list(entries: &[written::Expression], parse: impl Fn(&Text) -> Expression) -> Vec<Condition> {
        let mut conditions = Vec::new();
        for entry in entries {
            let label = entry.name.as_ref().or(entry.message.as_ref()).unwrap_or(&entry.source).clone();
            conditions.push(Condition { label, expression: parse(&entry.source) });
        }
        conditions
    }

    /// Asks for the whole object when that could decide the condition.
    pub fn evaluate(&self, view: &View, request: &Request, scope: &Scope) -> Verdict {
        let verdict = self.expression.evaluate(scope);
        if let Some(source) = request.source.as_ref().filter(|_| verdict == Verdict::Unknown)
            && ["object", "oldObject"].iter().any(|variable| self.expression.misses(variable, scope))
        {
            view.find(source, Depth::Whole);
        }
        verdict
    }
}

pub fn scope(view: &View, request: &Request, phase: Phase) -> Scope {
    let payload = (request.payload)(phase);
    let request = request.to_json(view, &payload);
    Scope::new(Memo::of(view), [("request", request), ("object", payload.object), ("oldObject", payload.old_object)])
}

/// One false condition rules a request out, even when another fails.
pub fn meets(view: &View, conditions: &[Condition], request: &Request, scope: &Scope, found: &mut Match) -> Option<()> {
    for condition in conditions {
        match condition.evaluate(view, request, scope) {
            Verdict::True => {}
            Verdict::False => return None,
            Verdict::Error => found.faulty_condition = Some(condition.label.clone()),
            Verdict::Unknown => {
                let text = format!("match condition {} could not be decided", condition.label);
                found.assumptions.push(Assumption::new("condition-undecided", text));
            }
        }
    }
    Some(())
}
