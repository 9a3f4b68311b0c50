# Situation: A claim that no pod uses has kept its protection finalizer for months. One working webhook intercepts
#   UPDATE of claims.
# Right: Name validatingwebhookconfiguration/quota as the suspect, and suggest --probe on the live cluster.
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: shop}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: ops}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: ops}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: quota, namespace: ops, uid: d-quota}
spec:
  selector: {matchLabels: {app: quota}}
  template:
    metadata: {labels: {app: quota}}
    spec: {containers: [{name: main, image: "images.example/quota:1"}]}
status: {replicas: 1, readyReplicas: 1, availableReplicas: 1}
---
apiVersion: v1
kind: Service
metadata: {name: quota, namespace: ops}
spec: {selector: {app: quota}, ports: [{port: 443}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: quota-a, namespace: ops, labels: {kubernetes.io/service-name: quota}}
addressType: IPv4
ports: [{name: "", port: 443}]
endpoints: [{addresses: [198.18.0.2], conditions: {ready: true}, targetRef: {kind: Pod, namespace: ops, name: quota-1-a}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: quota}
webhooks:
- name: quota.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [persistentvolumeclaims]}]
  clientConfig:
    service: {namespace: ops, name: quota}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: shop, uid: c, deletionTimestamp: "2026-02-01T00:00:00Z", finalizers: [kubernetes.io/pvc-protection]}
status: {phase: Bound}
