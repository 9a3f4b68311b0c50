# Situation: one chart is deployed by two Applications, so both list its CRD. Argo CD marks no CRD.
# Run: kubectl extguard check -f THIS --complete
# Right: no error. Observed on Argo CD 3.4.3: both Synced, no SharedResourceWarning, and the CRD outlived both cascading deletions.
apiVersion: v1
kind: Namespace
metadata:
  name: argocd
  uid: u0
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata:
  name: default
  namespace: argocd
  uid: u1
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: web1
  namespace: argocd
  finalizers:
  - resources-finalizer.argocd.argoproj.io
  uid: u2
spec:
  project: default
  destination:
    server: https://kubernetes.default.svc
status:
  resources:
  - group: apiextensions.k8s.io
    kind: CustomResourceDefinition
    name: widgets.example.com
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: web2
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
  - group: apiextensions.k8s.io
    kind: CustomResourceDefinition
    name: widgets.example.com
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
  uid: u4
spec:
  group: example.com
  names:
    kind: Widget
    plural: widgets
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
