# A webhook exempts OpenShift run levels, and its configuration is kept by the add-on manager.
{apiVersion: v1, kind: Namespace, metadata: {name: policy}}
---
{apiVersion: v1, kind: Service, metadata: {name: policy, namespace: policy}, spec: {selector: {app: policy}, ports: [{port: 443}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: policy, namespace: policy}
spec:
  selector: {matchLabels: {app: policy}}
  template: {metadata: {labels: {app: policy}}, spec: {containers: [{name: main, image: images.example/policy:1}]}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: policy, labels: {addonmanager.kubernetes.io/mode: Reconcile}}
webhooks:
- name: policy.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  namespaceSelector: {matchExpressions: [{key: openshift.io/run-level, operator: NotIn, values: ["0", "1"]}]}
  clientConfig: {service: {namespace: policy, name: policy}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
