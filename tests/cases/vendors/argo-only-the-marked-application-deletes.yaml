# Situation: Applications a and b both list configmap/shared, which bears b's tracking id.
# Run: kubectl extguard check -f THIS --complete
# Right: a conflict whose headline names b. Observed on Argo CD 3.4.3: deleting a left the object, deleting b removed it.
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
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata:
  name: default
  namespace: argocd
  uid: u2
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: a
  namespace: argocd
  finalizers:
  - resources-finalizer.argocd.argoproj.io
  uid: u3
spec:
  project: default
  destination:
    server: https://kubernetes.default.svc
status:
  resources:
  - kind: ConfigMap
    namespace: shop
    name: shared
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: b
  namespace: argocd
  finalizers:
  - resources-finalizer.argocd.argoproj.io
  uid: u4
spec:
  project: default
  destination:
    server: https://kubernetes.default.svc
status:
  resources:
  - kind: ConfigMap
    namespace: shop
    name: shared
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shared
  namespace: shop
  annotations:
    argocd.argoproj.io/tracking-id: b:/ConfigMap:shop/shared
  uid: u5
