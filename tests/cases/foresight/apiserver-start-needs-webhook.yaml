# Situation: A fail-closed webhook guards ClusterRoles and is served from inside the cluster. An upgraded API server must
#   write the built-in roles before it reports ready, and exits if it cannot.
# Right: a warning that names validatingwebhookconfiguration/rbac-guard. Observed on 1.34.3: the restarted server never
#   became ready and exited with PostStartHook "rbac/bootstrap-roles" failed.
apiVersion: v1
kind: Namespace
metadata: {name: guard}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: default, namespace: guard}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: rbac-guard, namespace: guard}
spec:
  selector: {matchLabels: {app: rbac-guard}}
  template:
    metadata: {labels: {app: rbac-guard}}
    spec: {containers: [{name: main, image: images.example/rbac-guard:1}]}
---
apiVersion: v1
kind: Service
metadata: {name: rbac-guard, namespace: guard}
spec: {selector: {app: rbac-guard}, ports: [{port: 8443}]}
---
# stage
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: rbac-guard}
webhooks:
- name: roles.guard.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  clientConfig: {service: {namespace: guard, name: rbac-guard, port: 8443}}
  rules:
  - {apiGroups: [rbac.authorization.k8s.io], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [clusterroles, clusterrolebindings]}
