# Situation: Two Kustomizations list an object that is marked reconcile: disabled.
# Run: kubectl extguard check -f THIS
# Right: No error: neither writes nor prunes it (ExclusionSelector and Exclusions in kustomization_controller.go).
apiVersion: v1
kind: ConfigMap
metadata:
  name: shared
  namespace: shop
  uid: c1
  labels: {kustomize.toolkit.fluxcd.io/name: old, kustomize.toolkit.fluxcd.io/namespace: flux-system}
  annotations: {kustomize.toolkit.fluxcd.io/reconcile: disabled}
---
{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: old, namespace: flux-system, uid: k1}, spec: {prune: true}, status: {inventory: {entries: [{id: shop_shared__ConfigMap, v: v1}]}}}
---
{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: new, namespace: flux-system, uid: k2}, spec: {prune: true}, status: {inventory: {entries: [{id: shop_shared__ConfigMap, v: v1}]}}}
