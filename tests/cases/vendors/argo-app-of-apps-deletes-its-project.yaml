# Situation: Application root deploys AppProject team (no finalizer) and Application child, which is in that project.
# Run: kubectl extguard why application/root -n argocd -f THIS --complete   (also: delete application/root -n argocd --from THIS)
# Right: it would hang; child must go first. Observed twice on Argo CD 3.4.3: both are deleted at once and child can no longer finalize. With a finalizer on the project it finishes.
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
  name: root
  namespace: argocd
  finalizers:
  - resources-finalizer.argocd.argoproj.io
  uid: u9
spec:
  project: default
  destination:
    server: https://kubernetes.default.svc
status:
  resources:
  - group: argoproj.io
    kind: AppProject
    namespace: argocd
    name: team
  - group: argoproj.io
    kind: Application
    namespace: argocd
    name: child
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata:
  name: team
  namespace: argocd
  annotations:
    argocd.argoproj.io/tracking-id: root:argoproj.io/AppProject:argocd/team
  uid: u10
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: child
  namespace: argocd
  finalizers:
  - resources-finalizer.argocd.argoproj.io
  annotations:
    argocd.argoproj.io/tracking-id: root:argoproj.io/Application:argocd/child
  uid: u11
spec:
  project: team
  destination:
    server: https://kubernetes.default.svc
status:
  resources: []
