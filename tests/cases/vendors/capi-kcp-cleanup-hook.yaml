# Situation: A healthy kubeadm control plane Machine. KCP puts this annotation on all of them, and removes it itself.
# Run: kubectl extguard why -f THIS --complete -n fleet cluster/edge
# Right: free (controlplane/kubeadm/pkg/desiredstate/desired_state.go).
apiVersion: apps/v1
kind: Deployment
metadata: {name: capi-controller-manager, namespace: capi-system}
spec:
  selector: {matchLabels: {app: capi}}
  template: {metadata: {labels: {app: capi}}, spec: {containers: [{name: manager, image: images.example/capi:1}]}}
---
{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: edge, namespace: fleet, uid: c1, finalizers: [cluster.cluster.x-k8s.io]}, spec: {}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: edge-cp-1
  namespace: fleet
  uid: m1
  finalizers: [machine.cluster.x-k8s.io]
  annotations: {pre-terminate.delete.hook.machine.cluster.x-k8s.io/kcp-cleanup: ""}
spec: {clusterName: edge}
