# Situation: A privileged DaemonSet in a namespace that enforces the baseline Pod Security level.
# Right: It never gets a pod. Observed: FailedCreate.
apiVersion: v1
kind: Namespace
metadata: {name: storage, labels: {pod-security.kubernetes.io/enforce: baseline}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: csi-node, namespace: storage}
spec:
  selector: {matchLabels: {app: csi-node}}
  template:
    metadata: {labels: {app: csi-node}}
    spec:
      containers: [{name: main, image: "images.example/app:1", securityContext: {privileged: true}}]
