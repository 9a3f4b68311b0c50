# Situation: A volume has been terminating for over a year. Its CSI controller is Pending, as the cluster has no nodes.
# Right: Stuck: the provisioner has no node.
apiVersion: v1
kind: Namespace
metadata: {name: kube-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: default, namespace: kube-system}
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: disk.example.com}
spec: {}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: disk-controller, namespace: kube-system}
spec:
  replicas: 1
  selector: {matchLabels: {app: disk-controller}}
  template:
    metadata: {labels: {app: disk-controller}}
    spec:
      containers: [{name: main, image: "registry.k8s.io/sig-storage/csi-provisioner:v5.0.1"}]
status: {replicas: 1, unavailableReplicas: 1}
---
apiVersion: v1
kind: Pod
metadata: {name: disk-controller-1, namespace: kube-system, labels: {app: disk-controller}, creationTimestamp: "2025-01-01T00:00:00Z"}
spec: {containers: [{name: main, image: "images.example/app:1"}]}
status: {phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: "no nodes available to schedule pods"}]}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: models, creationTimestamp: "2025-01-01T00:00:00Z", deletionTimestamp: "2025-01-02T00:00:00Z", finalizers: [external-provisioner.volume.kubernetes.io/finalizer]}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, persistentVolumeReclaimPolicy: Delete, csi: {driver: disk.example.com, volumeHandle: models}}
status: {phase: Released}
