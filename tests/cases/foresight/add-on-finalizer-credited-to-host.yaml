# Situation: an add-on (like Tekton Chains) put its finalizer on another operator's kind, under a subdomain of that kind's group, and was then uninstalled.
# Right: finalizer-orphaned, at least as a warning: nothing here clears it. managedFields credits it to chains-controller, which no workload matches.
apiVersion: apps/v1
kind: Deployment
metadata: {name: pipelines, namespace: ci}
spec:
  selector: {matchLabels: {app: pipelines}}
  template:
    metadata: {labels: {app: pipelines}}
    spec: {serviceAccountName: pipelines, containers: [{name: main, image: registry.example.com/pipelines}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: ci}
---
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: pipelines, namespace: ci}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: pipelines}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pipelines}
subjects: [{kind: ServiceAccount, name: pipelines, namespace: ci}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: pipelines}
rules: [{apiGroups: ["ci.example.com"], resources: [runs, runs/status], verbs: ["*"]}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: runs.ci.example.com}
spec:
  group: ci.example.com
  scope: Namespaced
  names: {plural: runs, kind: Run}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
---
apiVersion: ci.example.com/v1
kind: Run
metadata: {name: build, namespace: shop, uid: u1, creationTimestamp: "2026-01-01T00:00:00Z", deletionTimestamp: "2026-01-02T00:00:00Z", finalizers: [chains.ci.example.com/run],
  managedFields: [{manager: chains-controller, operation: Update, apiVersion: ci.example.com/v1, fieldsType: FieldsV1, fieldsV1: {"f:metadata": {"f:finalizers": {"v:\"chains.ci.example.com/run\"": {}}}}}]}
