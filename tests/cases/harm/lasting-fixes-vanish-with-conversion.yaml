# A webhook blocks its own pod. The same Deployment also converts a CRD that has an instance, as Kueue's does.
apiVersion: v1
kind: Namespace
metadata: {name: gate}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gate, namespace: gate}
spec:
  selector: {matchLabels: {app: gate}}
  template:
    metadata: {labels: {app: gate}}
    spec: {containers: [{name: main, image: registry.example.com/gate}]}
---
apiVersion: v1
kind: Service
metadata: {name: gate, namespace: gate}
spec: {selector: {app: gate}, ports: [{port: 8443}]}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {plural: widgets, kind: Widget}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
  - {name: v1beta1, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}
  conversion:
    strategy: Webhook
    webhook: {conversionReviewVersions: [v1], clientConfig: {caBundle: LAB_CA, service: {name: gate, namespace: gate, port: 8443}}}
---
# stage
apiVersion: example.com/v1
kind: Widget
metadata: {name: one}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: gate}
webhooks:
- name: gate.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  clientConfig: {caBundle: LAB_CA, service: {name: gate, namespace: gate, port: 8443}}
  rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]
