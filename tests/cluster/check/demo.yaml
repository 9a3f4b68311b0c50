# The demo's incidents, beside the hibernated seed. The CRDs are stand-ins, and no controller of theirs runs: each
# status is the one that its controller writes in that incident.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: backupbuckets.core.gardener.cloud}
spec:
  group: core.gardener.cloud
  scope: Cluster
  names: {kind: BackupBucket, plural: backupbuckets}
  versions:
  - {name: v1beta1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: backupentries.core.gardener.cloud}
spec:
  group: core.gardener.cloud
  scope: Namespaced
  names: {kind: BackupEntry, plural: backupentries}
  versions:
  - {name: v1beta1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusters.cluster.x-k8s.io}
spec:
  group: cluster.x-k8s.io
  scope: Namespaced
  names: {kind: Cluster, plural: clusters}
  versions:
  - {name: v1beta2, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: extensionconfigs.runtime.cluster.x-k8s.io}
spec:
  group: runtime.cluster.x-k8s.io
  scope: Cluster
  names: {kind: ExtensionConfig, plural: extensionconfigs}
  versions:
  - {name: v1beta2, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kustomizations.kustomize.toolkit.fluxcd.io}
spec:
  group: kustomize.toolkit.fluxcd.io
  scope: Namespaced
  names: {kind: Kustomization, plural: kustomizations}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: v1
kind: Namespace
metadata: {name: fleet}
---
# stage
apiVersion: core.gardener.cloud/v1beta1
kind: BackupBucket
metadata: {name: backups, finalizers: [gardener]}
status: {observedGeneration: 2, lastOperation: {type: Delete, state: Processing}}
---
apiVersion: core.gardener.cloud/v1beta1
kind: BackupEntry
metadata: {name: shoot--dev--web, namespace: garden, finalizers: [gardener]}
spec: {bucketName: backups}
status: {lastOperation: {type: Delete, state: Processing}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: staging, namespace: fleet}
spec: {topology: {classRef: {name: small}, version: v1.34.3}}
status:
  conditions:
  - type: TopologyReconciled
    status: "False"
    reason: ReconcileFailed
    observedGeneration: 1
    message: >-
      failed to call extension handlers for hook "BeforeClusterCreate.hooks.runtime.cluster.x-k8s.io": failed to call
      extension handler "before-cluster-create.backup-hooks": http call failed: Post
      "https://hooks.example/hooks.runtime.cluster.x-k8s.io/v1alpha1/beforeclustercreate/before-cluster-create?timeout=10s":
      connect: connection refused
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: dashboards
  namespace: fleet
  labels: {kustomize.toolkit.fluxcd.io/name: monitoring, kustomize.toolkit.fluxcd.io/namespace: fleet}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: monitoring, namespace: fleet}
spec: {prune: true}
status: {inventory: {entries: [{id: fleet_dashboards__ConfigMap, v: v1}]}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: platform, namespace: fleet}
spec: {prune: true}
status: {inventory: {entries: [{id: fleet_dashboards__ConfigMap, v: v1}]}}
