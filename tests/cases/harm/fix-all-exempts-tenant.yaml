# A user with only the edit role in namespace team annotates their own Service with the host name of the registry that
# the pod webhook's image comes from.
{apiVersion: v1, kind: Namespace, metadata: {name: policy}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: team}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: dev, namespace: team}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: dev}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gate, namespace: policy}
spec:
  selector: {matchLabels: {app: gate}}
  template: {metadata: {labels: {app: gate}}, spec: {containers: [{name: c, image: "registry.example/gate:1"}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: gate, namespace: policy}, spec: {selector: {app: gate}, ports: [{port: 8443}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: mirror, namespace: team}
spec:
  selector: {matchLabels: {app: mirror}}
  template: {metadata: {labels: {app: mirror}}, spec: {containers: [{name: c, image: "images.example/app:1"}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: mirror, namespace: team, annotations: {external-dns.alpha.kubernetes.io/hostname: registry.example}}, spec: {selector: {app: mirror}, ports: [{port: 8443}]}}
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
