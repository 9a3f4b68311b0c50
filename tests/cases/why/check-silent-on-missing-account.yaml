# Situation: A Deployment names a ServiceAccount that does not exist, so it has no pods.
# Right: `check` reports what `coldstart` holds certain. Observed: FailedCreate.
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
      serviceAccountName: gone
      containers: [{name: main, image: "images.example/app:1"}]
