# Situation: A fail-closed webhook on UPDATE of Nodes is served by a pod. Every new Node is born with the not-ready
#   taint, which the node controller removes with an UPDATE.
# Right: A cold-start warning that names the webhook and deployment/node-labels. Observed on 1.34.3 with the node
#   lifecycle controller on: with the backend down, a new Ready node keeps node.kubernetes.io/not-ready; without the
#   webhook it loses it.
{apiVersion: v1, kind: Namespace, metadata: {name: ops}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: ops}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: node-labels, namespace: ops, uid: d-node-labels}
spec:
  selector: {matchLabels: {app: node-labels}}
  template:
    metadata: {labels: {app: node-labels}}
    spec: {containers: [{name: main, image: "images.example/node-labels:1"}]}
status: {replicas: 1, readyReplicas: 1, availableReplicas: 1}
---
apiVersion: v1
kind: Service
metadata: {name: node-labels, namespace: ops}
spec: {selector: {app: node-labels}, ports: [{port: 443}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: node-labels-a, namespace: ops, labels: {kubernetes.io/service-name: node-labels}}
addressType: IPv4
ports: [{name: "", port: 443}]
endpoints: [{addresses: [198.18.0.2], conditions: {ready: true}, targetRef: {kind: Pod, namespace: ops, name: node-labels-1-a}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: node-labels}
webhooks:
- name: node-labels.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes]}]
  clientConfig:
    service: {namespace: ops, name: node-labels}
