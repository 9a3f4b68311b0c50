# Situation: A Machine has been draining for over a year; a budget in the workload cluster refuses an eviction.
# Run: kubectl extguard check -f THIS --complete
# Right: Overdue, and the cause is the budget. Reasoning; the budget lies in another cluster.
apiVersion: v1
kind: Namespace
metadata: {name: capi-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: default, namespace: capi-system}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: capi-controller-manager, namespace: capi-system}
spec:
  replicas: 1
  selector: {matchLabels: {app: capi-controller-manager}}
  template:
    metadata: {labels: {app: capi-controller-manager}}
    spec:
      containers: [{name: main, image: "images.example/app:1"}]
status: {replicas: 1, readyReplicas: 1, availableReplicas: 1}
---
apiVersion: v1
kind: Pod
metadata: {name: capi-controller-manager-1, namespace: capi-system, labels: {app: capi-controller-manager}, creationTimestamp: "2025-01-01T00:00:00Z"}
spec: {nodeName: node-1, containers: [{name: main, image: "images.example/app:1"}]}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: fleet}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: prod, namespace: fleet, finalizers: [cluster.cluster.x-k8s.io]}
spec: {}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata: {name: prod-a, namespace: fleet, creationTimestamp: "2025-01-01T00:00:00Z", deletionTimestamp: "2025-01-02T00:00:00Z", finalizers: [machine.cluster.x-k8s.io]}
spec: {clusterName: prod}
status:
  phase: Deleting
  conditions: [{type: Deleting, status: "True", reason: DrainingNode, message: "Drain not completed: the disruption budget of pod shop/web-1 refuses its eviction"}]
