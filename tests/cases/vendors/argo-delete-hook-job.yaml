# Situation: an Application is being deleted, and the Job of its PreDelete hook has not ended.
# Run: kubectl extguard why application/shop -n argocd -f THIS --complete
# Right: it waits for job/farewell.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: argocd-application-controller, namespace: argocd}
spec:
  selector: {matchLabels: {app: argo}}
  template: {metadata: {labels: {app: argo}}, spec: {containers: [{name: main, image: images.example/argo:1}]}}
---
{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: default, namespace: argocd, uid: p}}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: argocd
  uid: a
  deletionTimestamp: "2026-12-26T11:30:00Z"
  finalizers: [pre-delete-finalizer.argocd.argoproj.io, pre-delete-finalizer.argocd.argoproj.io/cleanup]
spec: {project: default, destination: {name: in-cluster, namespace: shop}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: farewell
  namespace: shop
  uid: j
  annotations: {argocd.argoproj.io/hook: PreDelete, argocd.argoproj.io/tracking-id: "shop:batch/Job:shop/farewell"}
spec: {template: {spec: {serviceAccountName: default, containers: [{name: main, image: images.example/app:1}]}}}
status: {active: 1}
---
apiVersion: v1
kind: Pod
metadata:
  name: farewell-1
  namespace: shop
  uid: pod
  ownerReferences: [{apiVersion: batch/v1, kind: Job, name: farewell, uid: j, controller: true}]
spec: {nodeName: node-1, containers: [{name: main, image: images.example/app:1}]}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
