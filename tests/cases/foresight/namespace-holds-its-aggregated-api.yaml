# Situation: A namespace holds the backend of an APIService.
# Run: live: apply, then kubectl extguard why namespace/meter
# Right: It would hang, and so would every other namespace. Observed on 1.34.3: "Discovery failed for some groups".
{apiVersion: v1, kind: Namespace, metadata: {name: meter}}
---
{apiVersion: v1, kind: Service, metadata: {name: meter, namespace: meter}, spec: {selector: {app: meter}, ports: [{port: 8443}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: meter, namespace: meter}
spec:
  selector: {matchLabels: {app: meter}}
  template: {metadata: {labels: {app: meter}}, spec: {containers: [{name: main, image: images.example/meter:1}]}}
---
# stage
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.meter.example.com}
spec: {group: meter.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 10, caBundle: LAB_CA, service: {namespace: meter, name: meter, port: 8443}}
