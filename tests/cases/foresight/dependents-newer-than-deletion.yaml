# Situation: An owner has been in foreground deletion for months. Its blocking dependent was created a month after that
#   deletion began, so something keeps recreating it.
# Right: stuck: deployment/cache-operator recreates the dependents; delete in the background, or stop the operator for a
#   moment. Observed on the lab with a stand-in operator: the owner stayed for as long as that ran.
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: shop}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: ops}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: ops}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: caches.cache.example.com}
spec: {group: cache.example.com, scope: Namespaced, names: {kind: Cache, plural: caches}, versions: [{name: v1, served: true, storage: true}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cache-operator, namespace: ops, uid: d-cache-operator}
spec:
  selector: {matchLabels: {app: cache-operator}}
  template:
    metadata: {labels: {app: cache-operator}}
    spec: {containers: [{name: main, image: "images.example/cache-operator:1"}]}
status: {replicas: 1, readyReplicas: 1, availableReplicas: 1}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: cache-operator}
rules: [{apiGroups: [cache.example.com], resources: ["*"], verbs: ["*"]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: cache-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cache-operator}
subjects: [{kind: ServiceAccount, namespace: ops, name: default}]
---
apiVersion: cache.example.com/v1
kind: Cache
metadata: {name: main, namespace: shop, uid: o, creationTimestamp: "2026-01-01T00:00:00Z", deletionTimestamp: "2026-02-01T00:00:00Z", finalizers: [foregroundDeletion]}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: main-settings
  namespace: shop
  uid: c
  creationTimestamp: "2026-03-01T00:00:00Z"
  ownerReferences: [{apiVersion: cache.example.com/v1, kind: Cache, name: main, uid: o, controller: true, blockOwnerDeletion: true}]
