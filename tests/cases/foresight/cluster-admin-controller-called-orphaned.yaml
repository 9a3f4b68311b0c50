# Situation: a running controller is bound to cluster-admin, as in the Velero and Capsule charts, and one of its objects is slow to finalize.
# Right: deletion-waiting that names deployment/velero: it is the only workload with rights, and its name is the finalizer's domain (reasoning; the same with the real charts).
apiVersion: apps/v1
kind: Deployment
metadata: {name: velero, namespace: velero}
spec:
  selector: {matchLabels: {app: velero}}
  template:
    metadata: {labels: {app: velero}}
    spec: {serviceAccountName: velero, containers: [{name: main, image: registry.example.com/velero}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: velero}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: velero, namespace: velero}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: velero}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: velero, namespace: velero}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: cluster-admin}
rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: restores.velero.io}
spec:
  group: velero.io
  scope: Namespaced
  names: {plural: restores, kind: Restore}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
---
apiVersion: velero.io/v1
kind: Restore
metadata: {name: r, namespace: velero, uid: u1, creationTimestamp: "2026-01-01T00:00:00Z", deletionTimestamp: "2026-01-02T00:00:00Z", finalizers: [restores.velero.io/external-resources-finalizer]}
