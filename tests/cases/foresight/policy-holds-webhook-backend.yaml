# Situation: A webhook is down because a policy that lacks its parameter refuses the pods of its backend.
# Run: kubectl extguard check -f THIS --complete
# Right: The policy's finding comes first, and the outage names it.
{apiVersion: v1, kind: Namespace, metadata: {name: gate}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: gate}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gate, namespace: gate, uid: d-gate}
spec:
  selector: {matchLabels: {app: gate}}
  template: {metadata: {labels: {app: gate}}, spec: {containers: [{name: main, image: "images.example/gate:1"}]}}
status: {replicas: 0}
---
apiVersion: v1
kind: Service
metadata: {name: gate, namespace: gate, uid: s-gate}
spec: {selector: {app: gate}, ports: [{port: 443}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: gate-a, namespace: gate, uid: e-gate, labels: {kubernetes.io/service-name: gate}}
addressType: IPv4
endpoints: []
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: gate}
webhooks:
- name: gate.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  rules: [{apiGroups: [batch], apiVersions: [v1], operations: [CREATE], resources: [jobs]}]
  clientConfig: {service: {namespace: gate, name: gate}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: limits}
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  validations: [{expression: "true"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: limits}
spec: {policyName: limits, validationActions: [Deny], paramRef: {name: limits, namespace: gate, parameterNotFoundAction: Deny}}
