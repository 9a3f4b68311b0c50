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
