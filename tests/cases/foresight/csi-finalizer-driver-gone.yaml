# Situation: A volume keeps the provisioner's finalizer, and its driver was uninstalled: no CSIDriver, no workload.
# Right: finalizer-orphaned, at least a warning: nothing of disk.csi.example.com is left.
{apiVersion: v1, kind: Namespace, metadata: {name: default}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: default}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: kube-system}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: kube-system}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: pv-1, uid: v, deletionTimestamp: "2026-02-01T00:00:00Z", finalizers: [external-provisioner.volume.kubernetes.io/finalizer]}
spec: {csi: {driver: disk.csi.example.com, volumeHandle: v1}, persistentVolumeReclaimPolicy: Delete}
status: {phase: Released}
