# Situation: One webhook configuration holds two webhooks with different backends. One backend's namespace is deleted.
# Run: live: apply THIS; kubectl extguard delete ns/old --include-dependents --yes
# Right: Remove only the entry legacy.example.com, as fix does for a leftover, or name gate.example.com in the preview.
---
{apiVersion: v1, kind: Namespace, metadata: {name: policy}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: team}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: old}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gate, namespace: policy}
spec:
  selector: {matchLabels: {app: gate}}
  template: {metadata: {labels: {app: gate}}, spec: {containers: [{name: c, image: "images.example/app:1"}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: gate, namespace: policy}, spec: {selector: {app: gate}, ports: [{port: 8443}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: legacy, namespace: old}
spec:
  selector: {matchLabels: {app: legacy}}
  template: {metadata: {labels: {app: legacy}}, spec: {containers: [{name: c, image: "images.example/app:1"}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: legacy, namespace: old}, spec: {selector: {app: legacy}, ports: [{port: 8443}]}}
---
# stage
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: gate}
webhooks:
- name: gate.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  clientConfig: {caBundle: LAB_CA, service: {namespace: policy, name: gate, port: 8443}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: team}}
- name: legacy.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  clientConfig: {caBundle: LAB_CA, service: {namespace: old, name: legacy, port: 8443}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [podtemplates]}]
