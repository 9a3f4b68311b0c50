# Situation: A running pod uses a claim through a generic ephemeral volume.
# Right: It waits for pod/web. Observed: Terminating. Upstream: podUsesPVC.
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: default, uid: p}
spec:
  nodeName: lab-node
  containers: [{name: main, image: images.example/web:1}]
  volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: web-scratch
  namespace: default
  uid: c
  finalizers: [kubernetes.io/pvc-protection]
  ownerReferences: [{apiVersion: v1, kind: Pod, name: web, uid: p, controller: true, blockOwnerDeletion: true}]
