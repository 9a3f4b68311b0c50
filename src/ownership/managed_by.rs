//! Who may put a change back.

use super::{any_holds, marks};
use crate::model::{Object, ObjectRef, View};
use crate::packs::{Packs, matches_pattern};

/// The installer or operator that may put back a change to this object, in words: "Helm release web (shop)".
///
/// It goes by the object's own metadata, and so asks for nothing to be fetched.
pub fn managed_by(view: &View, packs: &Packs, object: &Object) -> Option<String> {
    let controller = object.controller().map(|reference| view.owner_id(&object.id, reference));
    let parent = controller.as_ref().and_then(|id| view.snapshot.get(id));
    let inherited = parent.map(|parent| marks::read(&packs.ownership, parent)).unwrap_or_default();
    let mut owners = marks::read(&packs.ownership, object);
    let is_gone = |id: ObjectRef| {
        let (snapshot, kind) = (view.snapshot, id.group_kind());
        snapshot.get(&id).is_none() && snapshot.catalog.get(&kind).is_some() && snapshot.covers(&kind, &id.namespace)
    };
    owners.retain(|owner| {
        !inherited.contains(owner) && (owner.installer.may_be_elsewhere || !owner.id().is_some_and(is_gone))
    });
    // An installer that drives another holds the source to change.
    let outermost = owners.iter().min_by_key(|owner| (owner.installer.shared, owner.installer.drives.is_none()));
    outermost
        .map(ToString::to_string)
        .or(controller.map(|id| id.to_string()))
        .or_else(|| reconciler(packs, object))
        .or_else(|| operator(packs, object))
}

fn reconciler(packs: &Packs, object: &Object) -> Option<String> {
    packs.ownership.reconcilers.iter().find(|each| any_holds(&each.keeps, object)).map(|each| each.title.clone())
}

fn operator(packs: &Packs, object: &Object) -> Option<String> {
    let is_operator = |name: &str| {
        packs.ownership.operator_words.iter().any(|word| name.to_lowercase().contains(&word.to_lowercase()))
            && !packs.ownership.other_managers.iter().any(|pattern| matches_pattern(pattern, name))
    };
    // One that added a finalizer is a guest on someone else's object.
    let mut writers = object.managers.iter().filter(|each| each.subresource.is_empty() && each.finalizers.is_empty());
    writers.find(|each| is_operator(&each.name)).map(|each| format!("the operator that writes as {:?}", each.name))
}

#[cfg(test)]
mod tests {
    use crate::fixture::{analyse, snapshot};
    use crate::model::kinds;

    fn managed_by(metadata: &str) -> Option<String> {
        let cluster = snapshot(&format!(
            "{{apiVersion: v1, kind: Service, metadata: {{name: web, namespace: shop, {metadata}}}}}\n---\n\
             {{apiVersion: olm.operatorframework.io/v1, kind: ClusterExtension, metadata: {{name: web}}}}"
        ));
        let service = cluster.get(&kinds::SERVICE.object("shop", "web")).unwrap();
        analyse(&cluster, |context| super::managed_by(context.view, context.packs, service))
    }

    #[test]
    fn marks_come_first_then_the_controller_then_an_operator() {
        let helm = "annotations: {meta.helm.sh/release-name: web, meta.helm.sh/release-namespace: shop}";
        let controller = "ownerReferences: [{apiVersion: a.io/v1, kind: Shop, name: s, uid: u, controller: true}]";
        let manager = "managedFields: [{manager: shop-operator}]";
        let olm = |name: &str| format!("labels: {{olm.operatorframework.io/owner-name: {name}}}");
        assert_eq!(managed_by(&format!("{}, {helm}", olm("web"))).unwrap(), "ClusterExtension web");
        assert_eq!(managed_by(&format!("{helm}, {controller}")).unwrap(), "Helm release web (shop)");
        assert_eq!(managed_by(&format!("{controller}, {manager}")).unwrap(), "shop/s (shop)");
        assert_eq!(managed_by(manager).unwrap(), "the operator that writes as \"shop-operator\"");
        assert_eq!(managed_by(&olm("gone")), None);
    }

    #[test]
    fn chart_text_copied_marks_people_and_the_control_plane_keep_nothing() {
        for metadata in [
            "labels: {app.kubernetes.io/managed-by: Helm, app.kubernetes.io/instance: web}",
            "annotations: {argocd.argoproj.io/tracking-id: 'web:apps/Deployment:shop/web'}",
            "managedFields: [{manager: kubectl-edit}, {manager: kube-controller-manager}, {manager: k9s}]",
            "managedFields: [{manager: shop-operator, subresource: status}]",
        ] {
            assert_eq!(managed_by(metadata), None, "{metadata}");
        }
        let own = managed_by("annotations: {argocd.argoproj.io/tracking-id: 'team_web:/Service:shop/web'}");
        assert_eq!(own.unwrap(), "Argo CD Application web (team)");
    }
}
