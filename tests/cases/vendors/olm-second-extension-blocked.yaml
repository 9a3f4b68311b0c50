# Situation: extension b wants an object that a owns. The real Helm applier refuses in a dry run, writes no release, and retries for ever.
# Run: kubectl extguard check -f THIS --complete
# Right: a finding that b is blocked by a's configmap/shared. Observed: this is how every clash between real extensions ended, unless an object had been transferred by force.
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
status:
  conditions:
  - type: Progressing
    status: 'True'
    reason: Retrying
    message: ConfigMap 'shared' already exists in namespace 'ops' and cannot be managed by operator-controller
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shared
  namespace: ops
  labels:
    olm.operatorframework.io/owner-kind: ClusterExtension
    olm.operatorframework.io/owner-name: a
  annotations:
    meta.helm.sh/release-name: a
    meta.helm.sh/release-namespace: ops
  ownerReferences:
  - apiVersion: olm.operatorframework.io/v1
    kind: ClusterExtension
    name: a
    uid: uid-a
    controller: true
  uid: u4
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
  uid: u5
type: operatorframework.io/index.v1
data:
  chunk: H4sIAAAAAAACAz2OsQrDMAxEfyXcnCVr1sxdO2kRsdKaYtnEJkvwv1dWoeO9e+J0QzkJ1gmMefJQC+9OcqmDXXLWmNXIYimxxkNqG8JN4BKfv56wEq6FMBM+UYPnLesRXw8ujpM0DtzYKjsdWy7VN58S3Pjve2EPEHonRf8Cua6viagAAAA=
  extraChunks: W10=
