# Situation: plain manifests in which two Kustomizations depend on each other, and a third on one of them.
# Run: kubectl extguard check -f THIS
# Right: error installer-stuck on configs and controllers, with apps affected.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: controllers, namespace: flux-system}
spec: {dependsOn: [{name: configs}]}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: configs, namespace: flux-system}
spec: {dependsOn: [{name: controllers}]}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: shop}
spec: {dependsOn: [{name: configs, namespace: flux-system}]}
