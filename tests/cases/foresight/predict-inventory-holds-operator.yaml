# Situation: A Flux Kustomization prunes an operator together with a custom resource that has its finalizer. Nothing is
#   being deleted yet.
# Run: kubectl extguard why kustomization/db -n flux-system -f THIS --complete
# Right: Warn that database/orders would lose deployment/db-operator, as `why ns/db` does on the same file. Reasoning.
{apiVersion: v1, kind: Namespace, metadata: {name: flux-system}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: flux-system}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: db}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: db}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kustomizations.kustomize.toolkit.fluxcd.io}
spec: {group: kustomize.toolkit.fluxcd.io, scope: Namespaced, names: {kind: Kustomization, plural: kustomizations}, versions: [{name: v1, served: true, storage: true}]}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: databases.db.example.com}
spec: {group: db.example.com, scope: Namespaced, names: {kind: Database, plural: databases}, versions: [{name: v1, served: true, storage: true}]}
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
apiVersion: apps/v1
kind: Deployment
metadata: {name: db-operator, namespace: db, uid: d-db-operator}
spec:
  selector: {matchLabels: {app: db-operator}}
  template:
    metadata: {labels: {app: db-operator}}
    spec: {containers: [{name: main, image: "images.example/db-operator:1"}]}
status: {replicas: 1, readyReplicas: 1, availableReplicas: 1}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: db-operator}
rules: [{apiGroups: [db.example.com], resources: ["*"], verbs: ["*"]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: db-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: db-operator}
subjects: [{kind: ServiceAccount, namespace: db, name: default}]
---
apiVersion: db.example.com/v1
kind: Database
metadata: {name: orders, namespace: db, uid: o, finalizers: [db.example.com/drop]}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: db, namespace: flux-system, uid: k, finalizers: [finalizers.fluxcd.io]}
spec: {prune: true}
status:
  inventory:
    entries:
    - {id: db_db-operator_apps_Deployment, v: v1}
    - {id: db_orders_db.example.com_Database, v: v1}
