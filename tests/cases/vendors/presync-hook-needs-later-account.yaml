# Situation: A PreSync Job runs under a ServiceAccount that the same sync creates only afterwards.
# Run: kubectl extguard check -f THIS --complete
# Right: The sync waits for the Job, the Job for the account, the account for the sync. From the report.
apiVersion: v1
kind: Namespace
metadata: {name: argocd}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: default, namespace: argocd}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: argocd-application-controller, namespace: argocd}
spec:
  replicas: 1
  selector: {matchLabels: {app: argocd-application-controller}}
  template:
    metadata: {labels: {app: argocd-application-controller}}
    spec:
      containers: [{name: main, image: "images.example/app:1"}]
status: {replicas: 1, readyReplicas: 1, availableReplicas: 1}
---
apiVersion: v1
kind: Pod
metadata: {name: argocd-application-controller-1, namespace: argocd, labels: {app: argocd-application-controller}, creationTimestamp: "2025-01-01T00:00:00Z"}
spec: {nodeName: node-1, containers: [{name: main, image: "images.example/app:1"}]}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: forge}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: default, namespace: argocd}
spec: {}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: forge, namespace: argocd}
spec: {project: default, destination: {server: "https://kubernetes.default.svc", namespace: forge}}
status:
  resources: [{version: v1, kind: ServiceAccount, namespace: forge, name: register, status: OutOfSync}]
  operationState: {phase: Running, startedAt: "2025-01-01T00:00:00Z", syncResult: {resources: [{group: batch, version: v1, kind: Job, namespace: forge, name: register, hookType: PreSync, hookPhase: Running}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: register, namespace: forge, creationTimestamp: "2025-01-01T00:00:00Z", annotations: {argocd.argoproj.io/hook: PreSync}}
spec: {template: {spec: {serviceAccountName: register, restartPolicy: Never, containers: [{name: main, image: "images.example/app:1"}]}}}
