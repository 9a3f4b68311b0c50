# Situation: Three replicas on three nodes, with required anti-affinity and the default strategy (maxUnavailable rounds
#   down to 0).
# Right: The new pod waits for an old one to go, which waits for the new one to be ready. Observed.
apiVersion: v1
kind: Namespace
metadata: {name: proxy}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: proxy, namespace: proxy}
spec:
  replicas: 3
  selector: {matchLabels: {app: proxy}}
  template:
    metadata: {labels: {app: proxy}}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: proxy}}}]
      containers: [{name: main, image: "images.example/app:1"}]
