# Situation: Flux is uninstalled. Its root Kustomization has prune: true and lists namespace shop and its Deployment. The plan deletes that Kustomization first, while the controller still runs.
# Run: kubectl extguard delete crd/kustomizations.kustomize.toolkit.fluxcd.io namespace/flux-system --from THIS --complete --dry-run=client
# Right: the plan says that namespace/shop and deployment/web go too, or refuses. kustomize-controller's finalizer deletes the inventory when prune is on and it is not suspended (upstream source); `owners list -A -f THIS` already shows both as owned by it.
apiVersion: apps/v1
kind: Deployment
metadata: {name: kustomize-controller, namespace: flux-system}
spec:
  selector: {matchLabels: {app: kustomize-controller}}
  template:
    metadata: {labels: {app: kustomize-controller}}
    spec: {serviceAccountName: kustomize-controller, containers: [{name: main, image: registry.example.com/kustomize-controller}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: flux-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: kustomize-controller, namespace: flux-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kustomize-controller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: flux}
subjects: [{kind: ServiceAccount, name: kustomize-controller, namespace: flux-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: flux}
rules: [{apiGroups: ["kustomize.toolkit.fluxcd.io"], resources: ["*"], verbs: ["*"]}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kustomizations.kustomize.toolkit.fluxcd.io}
spec:
  group: kustomize.toolkit.fluxcd.io
  scope: Namespaced
  names: {plural: kustomizations, kind: Kustomization}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: root, namespace: flux-system, finalizers: [finalizers.fluxcd.io]}
spec: {prune: true}
status: {inventory: {entries: [{id: _shop__Namespace, v: v1}, {id: shop_web_apps_Deployment, v: v1}]}}
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels: {kustomize.toolkit.fluxcd.io/name: root, kustomize.toolkit.fluxcd.io/namespace: flux-system}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop, labels: {kustomize.toolkit.fluxcd.io/name: root, kustomize.toolkit.fluxcd.io/namespace: flux-system}}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: main, image: registry.example.com/web}]}
