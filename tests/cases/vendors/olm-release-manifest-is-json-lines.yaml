# Situation: two ClusterExtensions list configmap/shared. As the real operator-controller does, each release's manifest is one JSON object a line, with no "---". (The Secrets hold only that.)
# Run: kubectl extguard check -f THIS --complete
# Right: error ownership-conflict on configmap/shared, and no gap. Observed: every release that the real controller wrote has this form; its post-renderer is the same in the 4.18 and 4.20 branches.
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
  name: own-a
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
kind: ConfigMap
metadata:
  name: own-b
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
  uid: u5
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
  uid: u6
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
  uid: u7
type: operatorframework.io/index.v1
data:
  chunk: H4sIAAAAAAACA62NsQ7CMAxEf6XyXIauXZlZmbycSFoiFCeqozJU+XcSV2JkYrx3d3oHCaKneSDQOFjQjIeRlLWz3W8akjQytRQhYfFa+uBgQg73s2eamfaJaWR6BXGWr0mWsN6QDUdf4FDQqnbtLhult1xgg6/+5FmZamX5k0ef2Lz7JaL6ASI8QOYQAQAA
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
  uid: u8
type: operatorframework.io/index.v1
data:
  chunk: H4sIAAAAAAACA62NsQ7CMAxEf6W6uQxduzKzMnlxSQoRihPVURmq/nsTV2JkYrx3d3obhKPH2GFC31nQzA8jKWtjq180JKlkqCmyhNlraYONwDncz54wEtaB0BPeQZzla5I5PG+cDUdf2HHhWtVrc9kofeQy2eCrP3lWwr6T/MmjL168+yXCfgD6H6U2EAEAAA==
  extraChunks: W10=
