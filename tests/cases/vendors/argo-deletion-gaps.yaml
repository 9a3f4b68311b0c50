# Situation: Three stuck Applications: one names its cluster in-cluster, one has a pre-delete finalizer, one has a post-delete finalizer and no project.
# Run: kubectl extguard check -f THIS --complete
# Right: by-name waits for configmap/held; hooked belongs to the application controller; no-project lacks its AppProject (finalizeApplicationDeletion).
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: argocd-application-controller, namespace: argocd}
spec:
  selector: {matchLabels: {app: argo}}
  template: {metadata: {labels: {app: argo}}, spec: {containers: [{name: main, image: images.example/argo:1}]}}
---
{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: default, namespace: argocd, uid: p1}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: held, namespace: shop, uid: c1, finalizers: [example.com/hold], deletionTimestamp: "2026-01-01T00:00:00Z"}}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: by-name, namespace: argocd, uid: a1, finalizers: [resources-finalizer.argocd.argoproj.io], deletionTimestamp: "2026-01-01T00:00:00Z"}
spec: {project: default, destination: {name: in-cluster, namespace: shop}}
status: {resources: [{version: v1, kind: ConfigMap, namespace: shop, name: held}]}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: hooked, namespace: argocd, uid: a2, finalizers: [pre-delete-finalizer.argocd.argoproj.io], deletionTimestamp: "2026-01-01T00:00:00Z"}
spec: {project: default, destination: {server: "https://kubernetes.default.svc", namespace: shop}}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: no-project, namespace: argocd, uid: a3, finalizers: [post-delete-finalizer.argocd.argoproj.io], deletionTimestamp: "2026-01-01T00:00:00Z"}
spec: {project: gone, destination: {server: "https://kubernetes.default.svc", namespace: shop}}
