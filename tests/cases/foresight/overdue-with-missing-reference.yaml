# Situation: A Flux Kustomization has been in deletion for months, and the account that it impersonates is gone. The
#   pack expects the controller to skip its clean-up; it plainly has not.
# Right: A warning that names serviceaccount/deployer, as `why` does.
{apiVersion: v1, kind: Namespace, metadata: {name: flux-system}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: flux-system}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: team, deletionTimestamp: "2026-02-01T00:00:00Z"}, spec: {finalizers: [kubernetes]}, status: {phase: Terminating}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kustomizations.kustomize.toolkit.fluxcd.io}
spec: {group: kustomize.toolkit.fluxcd.io, scope: Namespaced, names: {kind: Kustomization, plural: kustomizations}, versions: [{name: v1, served: true, storage: true}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: kustomize-controller, namespace: flux-system, uid: d-kustomize-controller}
spec:
  selector: {matchLabels: {app: kustomize-controller}}
  template:
    metadata: {labels: {app: kustomize-controller}}
    spec: {containers: [{name: main, image: "images.example/kustomize-controller:1"}]}
status: {replicas: 1, readyReplicas: 1, availableReplicas: 1}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: crd-controller}
rules: [{apiGroups: [kustomize.toolkit.fluxcd.io], resources: ["*"], verbs: ["*"]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: crd-controller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: crd-controller}
subjects: [{kind: ServiceAccount, namespace: flux-system, name: default}]
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: team, uid: k, deletionTimestamp: "2026-02-01T00:00:00Z", finalizers: [finalizers.fluxcd.io]}
spec: {prune: true, serviceAccountName: deployer}
