# A webhook names a Service in the wrong namespace. Its injection annotation names that namespace too, so its caBundle
# was never filled.
{apiVersion: v1, kind: Namespace, metadata: {name: tools}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: tools}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: policy-gate, namespace: tools, uid: d-policy-gate}
spec:
  selector: {matchLabels: {app: policy-gate}}
  template:
    metadata: {labels: {app: policy-gate}}
    spec: {containers: [{name: main, image: "images.example/policy-gate:1"}]}
status: {replicas: 1, readyReplicas: 1, availableReplicas: 1}
---
apiVersion: v1
kind: Service
metadata: {name: policy-gate, namespace: tools}
spec: {selector: {app: policy-gate}, ports: [{port: 443}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: policy-gate-a, namespace: tools, labels: {kubernetes.io/service-name: policy-gate}}
addressType: IPv4
ports: [{name: "", port: 443}]
endpoints: [{addresses: [198.18.0.2], conditions: {ready: true}, targetRef: {kind: Pod, namespace: tools, name: policy-gate-1-a}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: policy-gate, uid: w, creationTimestamp: "2026-01-01T00:00:00Z", annotations: {cert-manager.io/inject-ca-from: policy/policy-gate}}
webhooks:
- name: policy-gate.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
  clientConfig:
    service: {namespace: policy, name: policy-gate}
