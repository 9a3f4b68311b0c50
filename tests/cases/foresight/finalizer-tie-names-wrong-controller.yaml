# Situation: two Deployments share one account, as in Knative Serving (Flux's share one role). The real controller is scaled to zero, and a Route waits on its finalizer.
# Right: name both candidates, mark the edge as assumed, and say that one of them is down. Seen live with the real Knative and Flux manifests.
apiVersion: apps/v1
kind: Deployment
metadata: {name: autoscaler, namespace: serving}
spec:
  selector: {matchLabels: {app: autoscaler}}
  template:
    metadata: {labels: {app: autoscaler}}
    spec: {serviceAccountName: controller, containers: [{name: main, image: registry.example.com/autoscaler}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: controller, namespace: serving}
spec:
  replicas: 0
  selector: {matchLabels: {app: controller}}
  template:
    metadata: {labels: {app: controller}}
    spec: {serviceAccountName: controller, containers: [{name: main, image: registry.example.com/controller}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: serving}
---
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: controller, namespace: serving}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: controller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: serving}
subjects: [{kind: ServiceAccount, name: controller, namespace: serving}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: serving}
rules: [{apiGroups: ["serving.example.com"], resources: [routes, routes/status], verbs: ["*"]}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: routes.serving.example.com}
spec:
  group: serving.example.com
  scope: Namespaced
  names: {plural: routes, kind: Route}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
---
apiVersion: serving.example.com/v1
kind: Route
metadata: {name: web, namespace: shop, uid: u1, creationTimestamp: "2026-01-01T00:00:00Z", deletionTimestamp: "2026-01-02T00:00:00Z", finalizers: [routes.serving.example.com]}
