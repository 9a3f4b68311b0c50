# Situation: A Job's pod carries the label that a maxUnavailable budget selects.
# Right: The budget is SyncFailed and refuses every eviction until the Job's pod is deleted, even once it has completed.
#   Observed.
apiVersion: v1
kind: Namespace
metadata: {name: batch}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker, namespace: batch}
spec:
  replicas: 3
  selector: {matchLabels: {app: worker}}
  template:
    metadata: {labels: {app: worker}}
    spec:
      containers: [{name: main, image: "images.example/app:1"}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, namespace: batch}
spec:
  template:
    metadata: {labels: {app: worker}}
    spec: {restartPolicy: Never, containers: [{name: main, image: "images.example/app:1"}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: worker, namespace: batch}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: worker}}}
