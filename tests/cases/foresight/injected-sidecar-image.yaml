# Situation: The registry's running pod has an injected sidecar whose image comes from that registry. The template does
#   not show it.
# Right: deployment/registry is at risk or blocked: its live pod needs an image that only it serves. Reasoning; the same
#   loop with a rewritten image stayed in ImagePullBackOff.
{apiVersion: v1, kind: Namespace, metadata: {name: infra}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: infra}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: registry, namespace: infra, uid: d-registry}
spec:
  selector: {matchLabels: {app: registry}}
  template:
    metadata: {labels: {app: registry}}
    spec: {containers: [{name: main, image: "images.example/registry:1"}]}
status: {replicas: 1, readyReplicas: 1, availableReplicas: 1}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: registry-1, namespace: infra, uid: r-registry, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: registry, uid: d-registry, controller: true}]}
spec:
  selector: {matchLabels: {app: registry}}
  template:
    metadata: {labels: {app: registry}}
    spec: {containers: [{name: main, image: "images.example/registry:1"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: registry-1-a
  namespace: infra
  labels: {app: registry}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: registry-1, uid: r-registry, controller: true}]
spec: {nodeName: node-1, containers: [{name: main, image: "images.example/registry:1"}, {name: agent, image: "registry.infra.svc/agent:3"}]}
status: {phase: Running, podIP: 198.18.0.2, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Service
metadata: {name: registry, namespace: infra}
spec: {selector: {app: registry}, ports: [{port: 443}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: registry-a, namespace: infra, labels: {kubernetes.io/service-name: registry}}
addressType: IPv4
ports: [{name: "", port: 443}]
endpoints: [{addresses: [198.18.0.2], conditions: {ready: true}, targetRef: {kind: Pod, namespace: infra, name: registry-1-a}}]
