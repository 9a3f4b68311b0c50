# Situation: extension b (boxcutter applier) is blocked by a hand-made configmap/legacy.
# Run: kubectl extguard owners claim cm/legacy -n ops --to ClusterExtension/b -f THIS --complete
# Right: set a controller reference to clusterobjectset/b-1, or say that labels will not do. Observed: with labels alone the real controller stays in Collision; with that reference it adopted a CRD.
apiVersion: v1
kind: Namespace
metadata:
  name: ops
  uid: u0
---
apiVersion: v1
kind: Namespace
metadata:
  name: olmv1-system
  uid: u1
---
apiVersion: olm.operatorframework.io/v1
kind: ClusterExtension
metadata:
  name: b
  uid: uid-b
spec:
  namespace: ops
---
apiVersion: olm.operatorframework.io/v1
kind: ClusterObjectSet
metadata:
  name: b-1
  uid: uid-b-1
  labels:
    olm.operatorframework.io/owner-kind: ClusterExtension
    olm.operatorframework.io/owner-name: b
  ownerReferences:
  - apiVersion: olm.operatorframework.io/v1
    kind: ClusterExtension
    name: b
    uid: uid-b
    controller: true
spec:
  lifecycleState: Active
  collisionProtection: Prevent
  phases:
  - name: p
    objects:
    - object:
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: legacy
          namespace: ops
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: legacy
  namespace: ops
  uid: u4
