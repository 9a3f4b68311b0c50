# A Database was deleted by mistake, and its operator is scaled to zero so that it cannot drop the data.
{apiVersion: v1, kind: Namespace, metadata: {name: ops}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: team}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: op, namespace: ops}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: op}, rules: [{apiGroups: [db.example.com], resources: [databases, databases/status], verbs: ["*"]}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: op}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: op}
subjects: [{kind: ServiceAccount, name: op, namespace: ops}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: databases.db.example.com}
spec: {group: db.example.com, scope: Namespaced, names: {kind: Database, plural: databases},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: op, namespace: ops}
spec:
  replicas: 0
  selector: {matchLabels: {app: op}}
  template: {metadata: {labels: {app: op}}, spec: {serviceAccountName: op, containers: [{name: c, image: "images.example/op:1"}]}}
---
# stage
{apiVersion: db.example.com/v1, kind: Database, metadata: {name: prod, namespace: team, finalizers: [db.example.com/drop]}}
