# Situation: Every node is cordoned for an upgrade. The first evicted pod has nowhere to go, so the budget holds the
#   other drains.
# Right: A cycle: drain, budget, Pending replacement, cordon. Observed: two of three drains time out.
apiVersion: v1
kind: Namespace
metadata: {name: search}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: index, namespace: search}
spec:
  replicas: 3
  selector: {matchLabels: {app: index}}
  template:
    metadata: {labels: {app: index}}
    spec:
      topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: index}}}]
      containers: [{name: main, image: "images.example/app:1"}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: index, namespace: search}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: index}}}
