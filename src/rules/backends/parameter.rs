//! `policy-parameter-missing`.

use super::shared::{held_deletions, requests_of, selection_of};
use crate::admission::{Binding, Parameters, Policy, bindings};
use crate::model::prose::listing;
use crate::model::{Depth, ObjectRef, Truth, View, kinds};
use crate::plan::{Change, FieldPath, Plan, Safety, Step};
use crate::rules::{Context, Finding, Fix, Rule, Severity};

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
    let view = context.view;
    let (missing, what, everywhere) = match binding.parameters(view, policy, "") {
        Parameters::Missing(id) => (vec![id.clone()], binding.describe(&id), true),
        Parameters::NoSuchKind(kind) => (Vec::new(), format!("since the kind {kind} is not served"), true),
        Parameters::Unknown if binding.parameter.as_ref()?.namespace.is_none() => {
            let missing = Some(missing_by_namespace(view, binding, policy)).filter(|missing| !missing.is_empty())?;
            let what = listing(missing.iter().map(|id| binding.describe(id)), 2);
            (missing, what, false)
        }
        Parameters::Unknown | Parameters::Unused | Parameters::Found(_) => return None,
    };
    let affected = held_deletions(context, &binding.id);
    // Refusing namespaces that have no parameter of their own is a way to use a policy.
    let certain = everywhere || !affected.is_empty();
    let message =
        format!("binding {} refuses every request that it matches, for lack of its parameter, {what}", binding.id.name);
    let mut finding = Finding::new(&RULE, &binding.id, Severity::error_if(certain), message);
    finding.objects = vec![binding.id.clone(), policy.id.clone()];
    finding.objects.extend(missing.iter().filter(|id| !id.name.is_empty()).take(10).cloned());
    finding.affected = affected;
    finding.details.push(format!(
        "policy {} takes {}{}",
        policy.id.name,
        requests_of(&policy.filter),
        selection_of(&binding.filter)
    ));
    if !certain {
        finding.details.push("Assumed: those namespaces are not meant to be locked".into());
    }
    let object = view.snapshot.get(&binding.id)?;
    finding.fixes.push(if missing.is_empty() {
        finding.advice.push("If the policy is still wanted, install the parameter's CRD again.".into());
        let plan = Plan::of([Step::on(object, crate::plan::Action::Delete)]);
        Fix::new(Safety::Reversible, format!("remove {}, saved first", binding.id), plan)
            .noting(format!("policy {} is no longer enforced through it", policy.id.name))
            .attended()
    } else {
        finding
            .advice
            .push("To keep the policy in force, restore the parameter after the fix, then run `undo`.".into());
        let change = Change::set(object, FieldPath::of("spec.paramRef.parameterNotFoundAction"), "Allow");
        let summary = format!("let binding {} pass requests while its parameter is missing", binding.id.name);
        Fix::new(Safety::Reversible, summary, Plan::of([Step::edit(object, [change])]))
            .noting(format!("policy {} checks nothing wherever the parameter is missing", policy.id.name))
    });
    Some(finding)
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
