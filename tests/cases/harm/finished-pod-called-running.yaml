# Situation: A claim is held by a pod of a Deployment that was evicted long ago and is Failed; its replacement does not
#   use the claim.
# Run: kubectl extguard why pvc/data -n shop -f THIS --complete
# Right: Say that the pod has finished, and that deleting that one pod is enough. Observed on the lab: scaling to 0 left
#   the pod and the claim; deleting the pod freed the claim.
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: shop}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop, uid: d-web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: main, image: "images.example/web:1"}]}
status: {replicas: 1, readyReplicas: 1, availableReplicas: 1}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: web-1, namespace: shop, uid: r-web, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: d-web, controller: true}]}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: main, image: "images.example/web:1"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-1-a
  namespace: shop
  labels: {app: web}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-1, uid: r-web, controller: true}]
spec: {nodeName: node-1, containers: [{name: main, image: "images.example/web:1"}]}
status: {phase: Running, podIP: 198.18.0.2, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-0-old
  namespace: shop
  labels: {app: web}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-0, uid: r-old, controller: true}]
spec: {nodeName: node-1, volumes: [{name: d, persistentVolumeClaim: {claimName: data}}], containers: [{name: main, image: "images.example/web:1"}]}
status: {phase: Failed, reason: Evicted}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: web-0, namespace: shop, uid: r-old, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: d-web, controller: true}]}
spec:
  replicas: 0
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: main, image: "images.example/web:1"}]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: shop, uid: c, deletionTimestamp: "2026-02-01T00:00:00Z", finalizers: [kubernetes.io/pvc-protection]}
status: {phase: Bound}
