# Situation: a was migrated to the boxcutter applier and later dropped configmap/shared, which b now has. The real controller leaves a's Helm Secret behind, still "deployed".
# Run: kubectl extguard check -f THIS --complete
# Right: no finding: once an extension has ClusterObjectSets, its Helm record is history. Observed on the real controller.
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
  name: a
  uid: uid-a
spec:
  namespace: ops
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
  name: a-3
  uid: uid-a-3
  labels:
    olm.operatorframework.io/owner-kind: ClusterExtension
    olm.operatorframework.io/owner-name: a
  ownerReferences:
  - apiVersion: olm.operatorframework.io/v1
    kind: ClusterExtension
    name: a
    uid: uid-a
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
          name: own-a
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
          name: shared
          namespace: ops
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: own-a
  namespace: ops
  labels:
    olm.operatorframework.io/owner-kind: ClusterExtension
    olm.operatorframework.io/owner-name: a
  ownerReferences:
  - apiVersion: olm.operatorframework.io/v1
    kind: ClusterObjectSet
    name: a-3
    uid: uid-a-3
    controller: true
  uid: u6
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shared
  namespace: ops
  labels:
    olm.operatorframework.io/owner-kind: ClusterExtension
    olm.operatorframework.io/owner-name: b
  ownerReferences:
  - apiVersion: olm.operatorframework.io/v1
    kind: ClusterObjectSet
    name: b-1
    uid: uid-b-1
    controller: true
  uid: u7
---
apiVersion: v1
kind: Secret
metadata:
  name: sh.helm.release.v1.a.v1
  namespace: olmv1-system
  labels:
    name: a
    owner: operator-controller
    status: deployed
    type: index
    version: '1'
  uid: u8
type: operatorframework.io/index.v1
data:
  chunk: H4sIAAAAAAACA62NsQ7CMAxEf6W6uRm6dmVmZfJikRQiFCeqozJU/XcSV2JkYrx3d3o7hFPAPIAxDha08N1ILtrZFlaNWRqZWkoscQla+2AncIm3syfMhG0ijIRXFG/5kmWJjysXwylU9ly5Ve3aXTbKb3Fsg6/+5EUJx0HinCP5k0yfvAb/y4bjAyduK7IVAQAA
  extraChunks: W10=
