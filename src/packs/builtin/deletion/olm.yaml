apiVersion: extguard.dev/v1
kind: Pack
name: olm
deletion:
  installLabels: [operators.coreos.com/*, olm.operatorframework.io/owner-name]
  finalizers:
  - names: [olm.operatorframework.io/cleanup-*]
    controller: &operator-controller
      name: operator-controller
      workloads: [operator-controller-controller-manager]
      labels: [{app.kubernetes.io/name: operator-controller, app.kubernetes.io/part-of: olm}]
    skips: operator-controller's caches for this extension are not cleared
  - names: [olm.operatorframework.io/teardown]
    controller: *operator-controller
  - names: [olm.operatorframework.io/delete-server-cache]
    controller:
      name: catalogd
      workloads: [catalogd-controller-manager]
      labels: [{app.kubernetes.io/name: catalogd, app.kubernetes.io/part-of: olm}]
    skips: catalogd's stored copy of the catalog is not removed
  - names: [operators.coreos.com/csv-cleanup]
    controller: {name: olm-operator, workloads: [olm-operator]}
    skips: the operator's cluster-scoped objects stay
  prunes:
  - kinds: [ClusterExtension.olm.operatorframework.io]
    installer: olm
    selects: owned
    letGo: &orphan [delete, --cascade=orphan]
    advice: If it has ClusterObjectSets, delete those in the same way.
  - {kinds: [BundleDeployment.core.rukpak.io], installer: rukpak, selects: owned, letGo: *orphan}
  # What lies outside its namespace cannot name it as an owner, so it goes by its labels.
  - kinds: [ClusterServiceVersion.operators.coreos.com]
    installer: olm-v0
    selects: marked
    sparesKinds: [CustomResourceDefinition.apiextensions.k8s.io]
    advice: OLM leaves an object from which the label olm.owner is removed.
