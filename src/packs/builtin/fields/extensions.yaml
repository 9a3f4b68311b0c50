apiVersion: extguard.dev/v1
kind: Pack
name: runtime-extensions
annotations:
- cluster.x-k8s.io/paused
- runtime.cluster.x-k8s.io/inject-ca-from-secret
- runtime.cluster.x-k8s.io/ok-to-delete
- runtime.cluster.x-k8s.io/pending-hooks
fields:
# Settings and topology variables can hold credentials, so none of them is listed.
- kinds: [ExtensionConfig.runtime.cluster.x-k8s.io]
  keep: [spec.clientConfig, spec.namespaceSelector, status]
  always: true
- kinds: [Cluster.cluster.x-k8s.io]
  keep:
  - spec.paused
  - spec.topology.class
  - spec.topology.classNamespace
  - spec.topology.classRef
  - status.conditions
  - status.v1beta2.conditions
  always: true
- kinds: [ClusterClass.cluster.x-k8s.io]
  keep:
  - spec.patches.name
  - spec.patches.external.discoverVariablesExtension
  - spec.patches.external.generateExtension
  - spec.patches.external.generatePatchesExtension
  - spec.patches.external.validateExtension
  - spec.patches.external.validateTopologyExtension
  - spec.upgrade.external.generateUpgradePlanExtension
  - status.conditions
  - status.v1beta2.conditions
  always: true
