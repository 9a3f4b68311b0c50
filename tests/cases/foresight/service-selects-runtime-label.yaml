# Situation: A pod webhook covers its own namespace. Its Service selects a label that the leader puts on its own pod, so
#   the template lacks it.
# Right: cold-start-cycle for deployment/gate: the EndpointSlice's targetRef leads to its pod, and pod creation needs
#   the webhook. Reasoning.
{apiVersion: v1, kind: Namespace, metadata: {name: gate}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: gate}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gate, namespace: gate, uid: d-gate}
spec:
  selector: {matchLabels: {app: gate}}
  template:
    metadata: {labels: {app: gate}}
    spec: {containers: [{name: main, image: "images.example/gate:1"}]}
status: {replicas: 1, readyReplicas: 1, availableReplicas: 1}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: gate-1, namespace: gate, uid: r-gate, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: gate, uid: d-gate, controller: true}]}
spec:
  selector: {matchLabels: {app: gate}}
  template:
    metadata: {labels: {app: gate}}
    spec: {containers: [{name: main, image: "images.example/gate:1"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: gate-1-a
  namespace: gate
  labels: {app: gate, role: leader}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: gate-1, uid: r-gate, controller: true}]
spec: {nodeName: node-1, containers: [{name: main, image: "images.example/gate:1"}]}
status: {phase: Running, podIP: 198.18.0.2, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Service
metadata: {name: gate, namespace: gate}
spec: {selector: {role: leader}, ports: [{port: 443}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: gate-a, namespace: gate, labels: {kubernetes.io/service-name: gate}}
addressType: IPv4
ports: [{name: "", port: 443}]
endpoints: [{addresses: [198.18.0.2], conditions: {ready: true}, targetRef: {kind: Pod, namespace: gate, name: gate-1-a}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: gate}
webhooks:
- name: gate.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  clientConfig:
    service: {namespace: gate, name: gate}
