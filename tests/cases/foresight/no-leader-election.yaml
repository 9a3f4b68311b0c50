# Situation: A control plane without leader election, so that neither leader Lease exists, has a fail-closed webhook on Leases.
# Right: No error. Observed: the pod came back after a cold start.
{apiVersion: v1, kind: Namespace, metadata: {name: policy}}
---
{apiVersion: v1, kind: Service, metadata: {name: policy, namespace: policy}, spec: {selector: {app: policy}, ports: [{port: 8443}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: policy, namespace: policy}
spec:
  selector: {matchLabels: {app: policy}}
  template: {metadata: {labels: {app: policy}}, spec: {containers: [{name: main, image: images.example/policy:1}]}}
---
# stage
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: policy}
webhooks:
- name: policy.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {caBundle: LAB_CA, service: {namespace: policy, name: policy, port: 8443}}
  rules: [{apiGroups: [coordination.k8s.io], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [leases]}]
