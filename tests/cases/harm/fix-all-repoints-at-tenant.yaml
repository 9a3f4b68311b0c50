# A webhook on all Secrets and an APIService have lost their Services. A tenant namespace has Services of the same
# names.
{apiVersion: v1, kind: Namespace, metadata: {name: team}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gate, namespace: team}
spec:
  selector: {matchLabels: {app: gate}}
  template: {metadata: {labels: {app: gate}}, spec: {containers: [{name: c, image: "images.example/app:1"}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: gate, namespace: team}, spec: {selector: {app: gate}, ports: [{port: 8443}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: metrics-server, namespace: team}
spec:
  selector: {matchLabels: {app: metrics-server}}
  template: {metadata: {labels: {app: metrics-server}}, spec: {containers: [{name: c, image: "images.example/app:1"}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: metrics-server, namespace: team}, spec: {selector: {app: metrics-server}, ports: [{port: 8443}]}}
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
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets]}]
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.metrics.k8s.io}
spec: {group: metrics.k8s.io, version: v1beta1, groupPriorityMinimum: 100, versionPriority: 100, insecureSkipTLSVerify: true,
  service: {namespace: kube-system, name: metrics-server, port: 8443}}
