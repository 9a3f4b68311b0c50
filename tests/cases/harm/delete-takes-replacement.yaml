# Situation: An object of the second wave is deleted and created again while the prompt waits.
# Run: live: apply THIS; kubectl extguard -n shop delete deploy/web cm/settings; at the prompt, delete cm/settings and create it anew; answer y
# Right: Stop with 'has been replaced by another of that name', as it does in the first wave (observed).
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: "images.example/app:1"}]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}}
