# Situation: An Argo CD Application and its project lay in a namespace that is being deleted, and the project went first.
# Run: kubectl extguard check -f THIS --complete
# Right: Say that the project cannot be created again there. Observed on the lab: 'unable to create new content in
#   namespace ... because it is being terminated'.
{apiVersion: v1, kind: Namespace, metadata: {name: argocd, deletionTimestamp: "2026-02-01T00:00:00Z"}, spec: {finalizers: [kubernetes]}, status: {phase: Terminating}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: applications.argoproj.io}
spec: {group: argoproj.io, scope: Namespaced, names: {kind: Application, plural: applications}, versions: [{name: v1, served: true, storage: true}]}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: appprojects.argoproj.io}
spec: {group: argoproj.io, scope: Namespaced, names: {kind: AppProject, plural: appprojects}, versions: [{name: v1, served: true, storage: true}]}
---
apiVersion: argoproj.io/v1
kind: Application
metadata: {name: web, namespace: argocd, uid: a, deletionTimestamp: "2026-02-01T00:00:00Z", finalizers: [resources-finalizer.argocd.argoproj.io]}
spec: {project: team}
