//! Lends a controller the rights that it has lost, for as long as it needs to clear its finalizer.
//!
//! Nothing can be created in a terminating namespace, so the role and its binding are cluster-wide.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::json;

use crate::model::prose::{listing, shell};
use crate::model::{Object, ObjectRef, kinds};
use crate::plan::{Action, Plan, Safety, State, Step};
use crate::rules::{Context, Fix, FixKind};

/// `None` if another finalizer would keep the objects, since the rights are taken back when those are gone.
pub fn fix(context: &Context, account: &ObjectRef, held: &[&Arc<Object>]) -> Option<Fix> {
    let kind = held.first()?.id.group_kind();
    if held.iter().any(|object| object.finalizers.len() != 1 || !object.id.is(&kind)) {
        return None;
    }
    let resource = context.view.snapshot.catalog.get(&kind)?;
    let name = format!("extguard-lent-{}-{}", account.namespace, account.name);
    let (role, binding) = (kinds::CLUSTER_ROLE.object("", &name), kinds::CLUSTER_ROLE_BINDING.object("", &name));
    if context.view.snapshot.get(&role).or(context.view.snapshot.get(&binding)).is_some() {
        return None;
    }

    let plural = &resource.plural;
    let names: BTreeSet<&str> = held.iter().map(|object| object.id.name.as_str()).collect();
    let written = [plural.to_string(), format!("{plural}/status"), format!("{plural}/finalizers")];
    let rules = json!([
        {"apiGroups": [kind.group], "resources": [plural], "verbs": ["get", "list", "watch"]},
        {"apiGroups": [kind.group], "resources": written, "resourceNames": names, "verbs": ["patch", "update"]},
    ]);
    let (api_version, metadata) = (kinds::CLUSTER_ROLE.api_version("v1"), json!({"name": name}));
    let role_body = json!({"apiVersion": api_version, "kind": role.kind, "metadata": metadata, "rules": rules});
    let binding_body = json!({
        "apiVersion": api_version, "kind": binding.kind, "metadata": metadata,
        "roleRef": {"apiGroup": role.group, "kind": role.kind, "name": name},
        "subjects": [{"kind": account.kind, "namespace": account.namespace, "name": account.name}],
    });
    let creations = [Step::create(role, "v1", role_body), Step::create(binding, "v1", binding_body)];
    let mut plan = Plan::of(creations.clone());
    plan.steps.extend(held.iter().map(|object| Step::on(object, Action::Nudge)));
    plan.steps.extend(held.iter().map(|object| Step::on(object, Action::Wait(State::Gone))));
    plan.steps.extend(creations.into_iter().rev().map(|creation| Step { action: Action::Delete, ..creation }));

    let objects = listing(held.iter().map(|object| &object.id), 2);
    let summary = format!("Lend {account} rights with a ClusterRoleBinding, until it has released {objects}");
    let take_back = shell(["kubectl", "delete", "clusterrolebinding,clusterrole", &name]);
    let fix = Fix::new(FixKind::LendRights, Safety::Irreversible, summary, plan)
        .noting(format!("meanwhile it may read all {plural}, and update those with these names in any namespace"))
        .noting(format!("if the controller does not finish, the rights stay until you run: {take_back}"));
    // The plan takes back all that it creates, so a trial would see no change.
    Some(fix.first_aid())
}
