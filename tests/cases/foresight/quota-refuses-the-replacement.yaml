# Situation: A quota on requests.memory is added after pods without requests were started.
# Right: The Deployment never comes back. Observed. A server dry run of the template's pod shows the refusal beforehand.
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: main, image: "images.example/app:1"}]
---
# stage
apiVersion: v1
kind: ResourceQuota
metadata: {name: memory, namespace: shop}
spec: {hard: {requests.memory: 1Gi}}
