# Situation: The API server reaches Services through konnectivity-agent, as on GKE and AKS. A webhook exempts its own namespace but not the agent.
# Right: A cycle through konnectivity-agent, and a fix that exempts the agent too (reasoning from how the tunnel works).
{apiVersion: v1, kind: Namespace, metadata: {name: kube-system}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: policy}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: konnectivity-agent, namespace: kube-system}
spec:
  selector: {matchLabels: {k8s-app: konnectivity-agent}}
  template: {metadata: {labels: {k8s-app: konnectivity-agent}}, spec: {containers: [{name: main, image: images.example/agent:1}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: kube-dns, namespace: kube-system}
spec:
  selector: {matchLabels: {k8s-app: kube-dns}}
  template: {metadata: {labels: {k8s-app: kube-dns}}, spec: {dnsPolicy: Default, containers: [{name: main, image: images.example/dns:1}]}}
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
metadata: {name: policy}
webhooks:
- name: policy.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [policy]}]}
  clientConfig: {service: {namespace: policy, name: policy}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
