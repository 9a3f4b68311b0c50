# Situation: One replica under a budget of minAvailable 1. No node that holds it can be drained.
# Right: The budget can never allow an eviction. Observed: the drain retries a 429 until its timeout.
apiVersion: v1
kind: Namespace
metadata: {name: mesh}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gateway, namespace: mesh}
spec:
  replicas: 1
  selector: {matchLabels: {app: gateway}}
  template:
    metadata: {labels: {app: gateway}}
    spec:
      containers: [{name: main, image: "images.example/app:1"}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: gateway, namespace: mesh}
spec: {minAvailable: 1, selector: {matchLabels: {app: gateway}}}
