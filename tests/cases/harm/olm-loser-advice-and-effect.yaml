# Extensions a and b both list configmap/shared; b has the marks and the controller reference.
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
apiVersion: v1
kind: ConfigMap
metadata:
  name: shared
  namespace: ops
  labels:
    olm.operatorframework.io/owner-kind: ClusterExtension
    olm.operatorframework.io/owner-name: b
  annotations:
    meta.helm.sh/release-name: b
    meta.helm.sh/release-namespace: ops
  ownerReferences:
  - apiVersion: olm.operatorframework.io/v1
    kind: ClusterExtension
    name: b
    uid: uid-b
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
---
apiVersion: v1
kind: Secret
metadata:
  name: sh.helm.release.v1.b.v1
  namespace: olmv1-system
  labels:
    name: b
    owner: operator-controller
    status: deployed
    type: index
    version: '1'
  uid: u6
type: operatorframework.io/index.v1
data:
  chunk: H4sIAAAAAAACAz2OsQ7CMAxEf6W6uUvXrsysTF4McUuE4kR11KXKv5MYifHePet8QTkJ1glPzJMHK/xykosNdsphMWsnS0+JNW5idQgXgUt8/HrCSjgXwkz4RA2eb1m3uN+5OE5SOXDlXvXTseWSvfmQ4MZ/34v+AKE1UrQvxSGFa6gAAAA=
  extraChunks: W10=
