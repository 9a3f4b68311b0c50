# Situation: A namespace holds the backend of a fail-closed webhook that sees the DELETE of its own content.
# Run: live: apply, then kubectl extguard why namespace/guard
# Right: It would hang. Observed on 1.34.3: NamespaceDeletionContentFailure, "failed calling webhook".
{apiVersion: v1, kind: Namespace, metadata: {name: guard}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: guard}}
---
{apiVersion: v1, kind: Service, metadata: {name: guard, namespace: guard}, spec: {selector: {app: guard}, ports: [{port: 8443}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: guard, namespace: guard}
spec:
  selector: {matchLabels: {app: guard}}
  template: {metadata: {labels: {app: guard}}, spec: {containers: [{name: main, image: images.example/guard:1}]}}
---
# stage
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: guard}
webhooks:
- name: guard.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  timeoutSeconds: 2
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: guard}}
  clientConfig: {caBundle: LAB_CA, service: {namespace: guard, name: guard, port: 8443}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [configmaps]}]
