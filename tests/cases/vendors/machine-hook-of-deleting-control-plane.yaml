# Situation: A control plane that is being deleted waits for a Machine, which waits for that control plane's own
#   pre-terminate hook.
# Run: kubectl extguard check -f THIS --complete
# Right: A cycle: kcp-cleanup belongs to the controller that waits (in the versions before the upstream fix).
apiVersion: v1
kind: Namespace
metadata: {name: capi-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: default, namespace: capi-system}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: capi-controller-manager, namespace: capi-system}
spec:
  replicas: 1
  selector: {matchLabels: {app: capi-controller-manager}}
  template:
    metadata: {labels: {app: capi-controller-manager}}
    spec:
      containers: [{name: main, image: "images.example/app:1"}]
status: {replicas: 1, readyReplicas: 1, availableReplicas: 1}
---
apiVersion: v1
kind: Pod
metadata: {name: capi-controller-manager-1, namespace: capi-system, labels: {app: capi-controller-manager}, creationTimestamp: "2025-01-01T00:00:00Z"}
spec: {nodeName: node-1, containers: [{name: main, image: "images.example/app:1"}]}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: fleet}
---
apiVersion: v1
kind: Namespace
metadata: {name: capi-kubeadm-control-plane-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: default, namespace: capi-kubeadm-control-plane-system}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: capi-kubeadm-control-plane-controller-manager, namespace: capi-kubeadm-control-plane-system}
spec:
  replicas: 1
  selector: {matchLabels: {app: capi-kubeadm-control-plane-controller-manager}}
  template:
    metadata: {labels: {app: capi-kubeadm-control-plane-controller-manager}}
    spec:
      containers: [{name: main, image: "images.example/app:1"}]
status: {replicas: 1, readyReplicas: 1, availableReplicas: 1}
---
apiVersion: v1
kind: Pod
metadata: {name: capi-kubeadm-control-plane-controller-manager-1, namespace: capi-kubeadm-control-plane-system, labels: {app: capi-kubeadm-control-plane-controller-manager}, creationTimestamp: "2025-01-01T00:00:00Z"}
spec: {nodeName: node-1, containers: [{name: main, image: "images.example/app:1"}]}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: prod, namespace: fleet, finalizers: [cluster.cluster.x-k8s.io]}
spec: {}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata: {name: prod, namespace: fleet, uid: kcp, creationTimestamp: "2025-01-01T00:00:00Z", deletionTimestamp: "2025-01-02T00:00:00Z", finalizers: [kubeadm.controlplane.cluster.x-k8s.io]}
spec: {}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata: {name: prod-a, namespace: fleet, creationTimestamp: "2025-01-01T00:00:00Z", deletionTimestamp: "2025-01-02T00:00:00Z", finalizers: [machine.cluster.x-k8s.io], annotations: {pre-terminate.delete.hook.machine.cluster.x-k8s.io/kcp-cleanup: ""}, ownerReferences: [{apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlane, name: prod, uid: kcp, controller: true}]}
spec: {clusterName: prod}
status:
  phase: Deleting
  conditions: [{type: Deleting, status: "True", reason: WaitingForPreTerminateHook, message: "Waiting for the pre-terminate hook"}]
