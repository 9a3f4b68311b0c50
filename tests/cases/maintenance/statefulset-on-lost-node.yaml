# Situation: A StatefulSet's only pod is on a node that lost power.
# Right: The StatefulSet is down until the pod object goes; the out-of-service taint or deleting the Node ends that.
#   Observed.
apiVersion: v1
kind: Namespace
metadata: {name: data}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: data}
spec:
  replicas: 1
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: main, image: "images.example/app:1"}]
