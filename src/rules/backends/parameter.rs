//! `policy-parameter-missing`.

use super::shared::{held_deletions, requests_of, saved_first, selection_of};
use crate::admission::{Binding, Parameters, Policy, Request, User, bindings};
use crate::graph::NodeId;
use crate::model::prose::listing;
use crate::model::{Assumption, Depth, GroupKind, Object, ObjectRef, Resource, Truth, View, kinds};
use crate::plan::{Action, Change, FieldPath, Plan, Safety, Step};
use crate::rules::{Context, Finding, Fix, FixKind, Rule, Severity};
use crate::waits::BlockReason;

pub const RULE: Rule = Rule {
    name: "policy-parameter-missing",
    manual: include_str!("../../../docs/rules/policy-parameter-missing.md"),
    check,
};

fn check(context: &Context) -> Vec<Finding> {
    let bindings = bindings(context.view);
    let closed = bindings.iter().filter(|(_, policy)| policy.fails_closed);
    closed.filter_map(|(binding, policy)| report(context, binding, policy)).collect()
}

fn report(context: &Context, binding: &Binding, policy: &Policy) -> Option<Finding> {
    match binding.parameters(context.view, policy, "") {
        Parameters::Missing(id) => {
            let what = binding.describe(&id);
            lacking(context, binding, policy, Lack::Object(id), &what)
        }
        Parameters::NoSuchKind(kind) => {
            lacking(context, binding, policy, Lack::Kind, &format!("since the kind {kind} is not served"))
        }
        Parameters::NoSuchVersion(kind, version) => {
            let what = format!("since {kind} is not served at {version}");
            lacking(context, binding, policy, Lack::Version(kind), &what)
        }
        Parameters::NamespaceNotAllowed(kind) => misplaced_namespace(context, binding, policy, &kind),
        Parameters::NamespaceNeeded(kind) => {
            let findings =
                [cluster_scoped_requests(context, binding, policy, &kind), locked_namespaces(context, binding, policy)];
            findings.into_iter().flatten().max_by_key(|finding| finding.severity)
        }
        Parameters::Unknown if binding.parameter.as_ref()?.namespace.is_none() => {
            locked_namespaces(context, binding, policy)
        }
        Parameters::Unknown | Parameters::Unused | Parameters::Found(_) => None,
    }
}

enum Lack {
    Object(ObjectRef),
    /// Each namespace brings its own parameter, and these are absent.
    InSomeNamespaces(Vec<ObjectRef>),
    Kind,
    Version(GroupKind),
}

fn locked_namespaces(context: &Context, binding: &Binding, policy: &Policy) -> Option<Finding> {
    let missing = missing_by_namespace(context.view, binding, policy);
    if missing.is_empty() {
        return None;
    }
    let what = listing(missing.iter().map(|id| binding.describe(id)), 2);
    lacking(context, binding, policy, Lack::InSomeNamespaces(missing), &what)
}

fn lacking(context: &Context, binding: &Binding, policy: &Policy, lack: Lack, what: &str) -> Option<Finding> {
    let view = context.view;
    let missing = match &lack {
        Lack::Object(id) => std::slice::from_ref(id),
        Lack::InSomeNamespaces(ids) => ids.as_slice(),
        Lack::Kind | Lack::Version(_) => &[],
    };
    let affected = held_deletions(context, &binding.id);
    // Refusing namespaces that have no parameter of their own is a way to use a policy.
    let certain = !matches!(lack, Lack::InSomeNamespaces(_)) || !affected.is_empty();
    let message =
        format!("binding {} refuses every request that it matches, for lack of its parameter, {what}", binding.id.name);
    let mut finding = Finding::new(&RULE, &binding.id, Severity::error_if(certain), message);
    finding.objects = vec![binding.id.clone(), policy.id.clone()];
    finding.objects.extend(missing.iter().filter(|id| !id.name.is_empty()).take(10).cloned());
    finding.affected = affected;
    finding.affected.extend(refused_workloads(context, &binding.id));
    finding.details.push(scope(binding, policy));
    if !certain {
        finding.assume(&Assumption::of("not-locked", "those namespaces are not meant to be locked"));
    }
    let object = view.snapshot.get(&binding.id)?;
    if let Lack::Version(kind) = &lack {
        let served = listing(&view.snapshot.catalog.get(kind)?.versions, 4);
        finding.details.push("An API server that knew that version may go on using its cache until it restarts".into());
        finding.advice.push(format!("Change spec.paramKind.apiVersion of {}. Served: {served}.", policy.id));
        finding.fixes.push(remove_binding(object, policy));
    } else if missing.is_empty() {
        finding.advice.push("If the policy is still wanted, install the parameter's CRD again.".into());
        finding.fixes.push(remove_binding(object, policy));
    } else {
        let advice = "To keep the policy in force, restore the parameter after the fix, then run `undo`.";
        finding.advice.push(advice.into());
        finding.fixes.push(allow_missing_parameter(object, policy));
    }
    Some(finding)
}

/// The workloads that get no pod while the binding lacks its parameter.
fn refused_workloads(context: &Context, binding: &ObjectRef) -> Vec<ObjectRef> {
    let start = context.cold_start();
    let mut held: Vec<NodeId> = Vec::new();
    for cause in &start.causes {
        if cause.trouble == BlockReason::Broken && cause.related_objects.contains(binding) {
            held.extend(start.graph.find(&cause.held));
        }
    }
    start.workloads_among(&held)
}

fn scope(binding: &Binding, policy: &Policy) -> String {
    format!("policy {} takes {}{}", policy.id.name, requests_of(&policy.filter), selection_of(&binding.filter))
}

fn remove_binding(binding: &Object, policy: &Policy) -> Fix {
    let plan = Plan::of([Step::on(binding, Action::Delete)]);
    let summary = format!("remove {}{}", binding.id, saved_first([binding]));
    Fix::new(FixKind::RemoveBinding, Safety::Reversible, summary, plan)
        .noting(format!("policy {} is no longer enforced through it", policy.id.name))
}

/// Someone chose `Deny` for just this case, so changing it overrides a deliberate denial.
fn allow_missing_parameter(binding: &Object, policy: &Policy) -> Fix {
    let change = Change::set(binding, FieldPath::of("spec.paramRef.parameterNotFoundAction"), "Allow");
    let summary = format!("let binding {} pass requests while its parameter is missing", binding.id.name);
    Fix::new(FixKind::AllowMissingParameter, Safety::Irreversible, summary, Plan::of([Step::edit(binding, [change])]))
        .noting(format!("policy {} checks nothing wherever the parameter is missing", policy.id.name))
        .noting("undo sets Deny again, but what has been admitted meanwhile stays")
}

/// The API server refuses such a reference whether or not the parameter exists, and under `Allow` too.
fn misplaced_namespace(context: &Context, binding: &Binding, policy: &Policy, kind: &GroupKind) -> Option<Finding> {
    let object = context.view.snapshot.get(&binding.id)?;
    let message = format!(
        "binding {} refuses every request that it matches, since its paramRef has a namespace and {kind} is cluster-scoped",
        binding.id.name
    );
    let mut finding = Finding::new(&RULE, &binding.id, Severity::Error, message);
    finding.objects = vec![binding.id.clone(), policy.id.clone()];
    finding.affected = held_deletions(context, &binding.id);
    finding.details.push(scope(binding, policy));
    finding.advice.push("Drop paramRef.namespace, and see that the parameter exists.".into());
    let plan = Plan::of([Step::edit(object, [Change::remove(object, FieldPath::of("spec.paramRef.namespace"))])]);
    let summary = format!("drop paramRef.namespace from binding {}", binding.id.name);
    let fix = Fix::new(FixKind::DropParameterNamespace, Safety::Reversible, summary, plan);
    finding.fixes.push(fix.noting(format!("policy {} then judges these requests", policy.id.name)));
    Some(finding)
}

/// A parameter that each namespace brings cannot be found for an object without one, and `Allow` does not help.
fn cluster_scoped_requests(context: &Context, binding: &Binding, policy: &Policy, kind: &GroupKind) -> Option<Finding> {
    let view = context.view;
    let matched: Vec<&Resource> =
        view.snapshot.catalog.iter().filter(|each| takes_without_namespace(binding, policy, each)).collect();
    if matched.is_empty() {
        return None;
    }
    let selectors = [&policy.filter.objects, &binding.filter.objects];
    let mut refused: Vec<ObjectRef> = Vec::new();
    if selectors.iter().any(|selector| !selector.selects_all()) {
        let objects = matched.iter().flat_map(|resource| view.snapshot.list(&resource.kind, ""));
        let selected = objects.filter(|object| selectors.iter().all(|selector| selector.matches(&object.labels)));
        refused.extend(selected.map(|object| object.id.clone()));
    }
    let certain = !refused.is_empty() || selectors.iter().all(|selector| selector.selects_all());
    let message = format!(
        "binding {} refuses every cluster-scoped request that it matches, since it looks for a {kind} in the \
         namespace of each request",
        binding.id.name
    );
    let mut finding = Finding::new(&RULE, &binding.id, Severity::error_if(certain), message);
    finding.objects = vec![binding.id.clone(), policy.id.clone()];
    finding.affected = held_deletions(context, &binding.id);
    finding.details.push(scope(binding, policy));
    if refused.is_empty() {
        finding.details.push(format!("That includes {}", listing(matched.iter().map(|each| &each.plural), 4)));
    } else {
        finding.details.push(format!("That includes {}", listing(refused, 4)));
    }
    if !certain {
        finding.assume(&Assumption::of("labels-given", "a cluster-scoped object gets those labels; none has them now"));
    }
    finding.advice.push("Set paramRef.namespace, or give the policy's rules scope: Namespaced.".into());
    finding.fixes.push(remove_binding(view.snapshot.get(&binding.id)?, policy));
    Some(finding)
}

fn takes_without_namespace(binding: &Binding, policy: &Policy, resource: &Resource) -> bool {
    // A request for a Namespace counts as one in that namespace. Reviews, which cannot be listed, pass no policy.
    if resource.namespaced || resource.kind == kinds::NAMESPACE || !resource.allows("list") {
        return false;
    }
    let any = Object::new(resource.kind.object("", ""), resource.version().into());
    let requests = [
        Request::create(&any, User::Unknown),
        Request::update(&any, &any, User::Unknown),
        Request::delete(&any, User::Unknown),
    ];
    requests.iter().any(|request| policy.includes(request, resource) && binding.includes(request, resource))
}

fn missing_by_namespace(view: &View, binding: &Binding, policy: &Policy) -> Vec<ObjectRef> {
    let is_bound = |name: &str| {
        [&policy.filter, &binding.filter].iter().all(|each| each.selects_namespace(view, name) == Truth::True)
    };
    let namespaces = view.list(&kinds::NAMESPACE, "", Depth::Metadata).filter(|namespace| is_bound(&namespace.id.name));
    namespaces
        .filter_map(|namespace| match binding.parameters(view, policy, &namespace.id.name) {
            Parameters::Missing(id) => Some(id),
            _ => None,
        })
        .collect()
}
