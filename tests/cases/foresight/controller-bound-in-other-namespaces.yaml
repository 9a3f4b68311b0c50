# Situation: A running operator gets its rights from one RoleBinding in each tenant namespace. That of team-a went with
#   the namespace; that of team-b shows who the controller is.
# Right: Name deployment/queue-operator, say that it has lost its rights in team-a, and offer a temporary
#   ClusterRoleBinding before the finalizer's removal. Observed on the lab: such a binding lets the account patch the
#   object in the terminating namespace.
{apiVersion: v1, kind: Namespace, metadata: {name: ops}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: ops}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: team-b}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: team-b}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: team-a, deletionTimestamp: "2026-02-01T00:00:00Z"}, spec: {finalizers: [kubernetes]}, status: {phase: Terminating}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: queues.mq.example.com}
spec: {group: mq.example.com, scope: Namespaced, names: {kind: Queue, plural: queues}, versions: [{name: v1, served: true, storage: true}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: queue-operator, namespace: ops, uid: d-queue-operator}
spec:
  selector: {matchLabels: {app: queue-operator}}
  template:
    metadata: {labels: {app: queue-operator}}
    spec: {containers: [{name: main, image: "images.example/queue-operator:1"}]}
status: {replicas: 1, readyReplicas: 1, availableReplicas: 1}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: queue-operator}
rules: [{apiGroups: [mq.example.com], resources: ["*"], verbs: ["*"]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: queue-operator, namespace: team-b}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: queue-operator}
subjects: [{kind: ServiceAccount, namespace: ops, name: default}]
---
apiVersion: mq.example.com/v1
kind: Queue
metadata: {name: orders, namespace: team-a, uid: q, deletionTimestamp: "2026-02-01T00:00:00Z", finalizers: [mq.example.com/drain]}
