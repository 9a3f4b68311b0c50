# Situation: A Kustomization prunes a remote cluster through a kubeconfig Secret beside it.
# Run: kubectl extguard why -f THIS --complete namespace/fleet; kubectl extguard delete --from THIS -n fleet secret/edge-kubeconfig
# Right: Without the Secret, finalize() returns an error for ever (kustomize-controller; CanImpersonate looks only at the ServiceAccount). The Kustomization must go first.
apiVersion: apps/v1
kind: Deployment
metadata: {name: kustomize-controller, namespace: flux-system}
spec:
  selector: {matchLabels: {app: kustomize}}
  template: {metadata: {labels: {app: kustomize}}, spec: {containers: [{name: manager, image: images.example/kustomize:1}]}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: fleet}}
---
{apiVersion: v1, kind: Secret, metadata: {name: edge-kubeconfig, namespace: fleet, uid: s1}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: addons, namespace: fleet, uid: k1, finalizers: [finalizers.fluxcd.io]}
spec: {prune: true, kubeConfig: {secretRef: {name: edge-kubeconfig}}}
status: {inventory: {entries: [{id: _addons__Namespace, v: v1}]}}
