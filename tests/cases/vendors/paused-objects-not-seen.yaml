# Situation: A Machine of a paused Cluster, a paused infrastructure machine and a paused Crossplane resource are being deleted.
# Run: kubectl extguard check -f THIS --complete
# Right: Each is paused, and unpausing is the fix (EnsurePausedCondition in Cluster API; meta.IsPaused in crossplane-runtime).
apiVersion: apps/v1
kind: Deployment
metadata: {name: capi-controller-manager, namespace: capi-system}
spec:
  selector: {matchLabels: {app: capi}}
  template: {metadata: {labels: {app: capi}}, spec: {containers: [{name: manager, image: images.example/capi:1}]}}
---
{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: edge, namespace: fleet, uid: c1, finalizers: [cluster.cluster.x-k8s.io]}, spec: {paused: true}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata: {name: edge-1, namespace: fleet, uid: m1, finalizers: [machine.cluster.x-k8s.io], deletionTimestamp: "2026-01-01T00:00:00Z"}
spec: {clusterName: edge}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DemoMachine
metadata: {name: other-1, namespace: fleet, uid: d1, finalizers: [demomachine.infrastructure.cluster.x-k8s.io], deletionTimestamp: "2026-01-01T00:00:00Z", annotations: {cluster.x-k8s.io/paused: ""}}
---
apiVersion: storage.demo.example.com/v1
kind: Bucket
metadata: {name: logs, uid: b1, finalizers: [finalizer.managedresource.crossplane.io], deletionTimestamp: "2026-01-01T00:00:00Z", annotations: {crossplane.io/paused: "true"}}
spec: {}
