# Situation: A namespace holds the only backend of an aggregated API. Nothing is being deleted yet.
# Run: kubectl extguard why ns/scaler -f THIS --complete
# Right: Not free: the deletion removes the backend that discovery needs. Observed on the lab: it hung when the pod took
#   15 s to go, and got through when the pod went at once.
{apiVersion: v1, kind: Namespace, metadata: {name: scaler}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: scaler}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: adapter, namespace: scaler, uid: d-adapter}
spec:
  selector: {matchLabels: {app: adapter}}
  template:
    metadata: {labels: {app: adapter}}
    spec: {containers: [{name: main, image: "images.example/adapter:1"}]}
status: {replicas: 1, readyReplicas: 1, availableReplicas: 1}
---
apiVersion: v1
kind: Service
metadata: {name: adapter, namespace: scaler}
spec: {selector: {app: adapter}, ports: [{port: 443}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: adapter-a, namespace: scaler, labels: {kubernetes.io/service-name: adapter}}
addressType: IPv4
ports: [{name: "", port: 443}]
endpoints: [{addresses: [198.18.0.2], conditions: {ready: true}, targetRef: {kind: Pod, namespace: scaler, name: adapter-1-a}}]
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.external.metrics.k8s.io}
spec: {group: external.metrics.k8s.io, version: v1beta1, groupPriorityMinimum: 100, versionPriority: 100, insecureSkipTLSVerify: true, service: {namespace: scaler, name: adapter}}
