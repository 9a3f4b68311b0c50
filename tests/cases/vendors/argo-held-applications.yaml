# Situation: two Applications are being deleted. "named" uses destination.name in-cluster, and its ConfigMap is held by a finalizer. "confirm" has an object with the sync option Delete=confirm.
# Run: kubectl extguard why application/named -n argocd -f THIS --complete   (and application/confirm)
# Right: named waits for configmap/held, as is said when destination.server is used. confirm waits for the annotation argocd.argoproj.io/deletion-approved, which ended it on Argo CD 3.4.3.
apiVersion: v1
kind: Namespace
metadata:
  name: argocd
  uid: u0
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  uid: u1
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: argocd-application-controller
  namespace: argocd
  uid: u2
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: default
  namespace: argocd
  uid: u3
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: argocd-application-controller
  namespace: argocd
  labels:
    app.kubernetes.io/name: argocd-application-controller
  uid: sts
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: argocd-application-controller
  template:
    metadata:
      labels:
        app.kubernetes.io/name: argocd-application-controller
    spec:
      serviceAccountName: argocd-application-controller
      containers:
      - name: c
        image: example.com/argocd
status:
  replicas: 1
  readyReplicas: 1
---
apiVersion: v1
kind: Pod
metadata:
  name: argocd-application-controller-0
  namespace: argocd
  labels:
    app.kubernetes.io/name: argocd-application-controller
  ownerReferences:
  - apiVersion: apps/v1
    kind: StatefulSet
    name: argocd-application-controller
    uid: sts
    controller: true
  uid: u5
spec:
  serviceAccountName: argocd-application-controller
  containers:
  - name: c
    image: example.com/argocd
status:
  phase: Running
  conditions:
  - type: Ready
    status: 'True'
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: argocd-application-controller
  namespace: argocd
  uid: u6
rules:
- apiGroups:
  - argoproj.io
  resources:
  - applications
  - appprojects
  verbs:
  - get
  - list
  - watch
  - update
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: argocd-application-controller
  namespace: argocd
  uid: u7
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: argocd-application-controller
subjects:
- kind: ServiceAccount
  name: argocd-application-controller
  namespace: argocd
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata:
  name: default
  namespace: argocd
  uid: u8
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: named
  namespace: argocd
  finalizers:
  - resources-finalizer.argocd.argoproj.io
  deletionTimestamp: '2026-01-01T00:00:00Z'
  uid: u9
spec:
  project: default
  destination:
    name: in-cluster
status:
  resources:
  - kind: ConfigMap
    namespace: shop
    name: held
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: held
  namespace: shop
  deletionTimestamp: '2026-01-01T00:00:00Z'
  finalizers:
  - example.com/hold
  annotations:
    argocd.argoproj.io/tracking-id: named:/ConfigMap:shop/held
  uid: u10
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: confirm
  namespace: argocd
  finalizers:
  - resources-finalizer.argocd.argoproj.io
  deletionTimestamp: '2026-01-01T00:00:00Z'
  uid: u11
spec:
  project: default
  destination:
    server: https://kubernetes.default.svc
status:
  resources:
  - kind: ConfigMap
    namespace: shop
    name: precious
    requiresDeletionConfirmation: true
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: precious
  namespace: shop
  annotations:
    argocd.argoproj.io/tracking-id: confirm:/ConfigMap:shop/precious
  uid: u12
