# Situation: A pod is Terminating on a lost node. Its anti-affinity keeps its successor out of the only zone.
# Right: The Deployment stays down until the node is fenced or deleted. Observed.
apiVersion: v1
kind: Node
metadata: {name: node-1, labels: {zone: a}, uid: node-1}
status: {allocatable: {pods: "110"}, conditions: [{type: Ready, status: Unknown, lastTransitionTime: "2026-12-26T11:00:00Z"}]}
---
apiVersion: v1
kind: Node
metadata: {name: node-2, labels: {zone: a}, uid: node-2}
status: {allocatable: {pods: "110"}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data}
spec: {accessModes: [ReadWriteMany], nfs: {server: files.example, path: /data}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: shop}
spec: {accessModes: [ReadWriteMany], volumeName: data}
status: {phase: Bound}
---
apiVersion: v1
kind: List
items:
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: cache, namespace: shop, uid: cache}
  spec:
    selector: {matchLabels: {app: cache}}
    template:
      metadata: {labels: {app: cache}}
      spec: {containers: [{name: main, image: "images.example/app:1"}]}
  status: {observedGeneration: 1, replicas: 1}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: cache-7d9c
    namespace: shop
    uid: set
    ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: cache, uid: cache, controller: true}]
- apiVersion: v1
  kind: Pod
  metadata:
    name: cache-old
    namespace: shop
    uid: old
    labels: {app: cache}
    deletionTimestamp: "2026-12-26T11:06:00Z"
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: cache-7d9c, uid: set, controller: true}]
  spec:
    nodeName: node-1
    containers: [{name: main, image: "images.example/app:1"}]
    volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata:
    name: cache-new
    namespace: shop
    uid: new
    labels: {app: cache}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: cache-7d9c, uid: set, controller: true}]
  spec:
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {matchLabels: {app: cache}}}]
    containers: [{name: main, image: "images.example/app:1"}]
    volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
  status: {phase: Pending, conditions: [{type: PodScheduled, status: "False"}]}
