# Situation: A one-replica StatefulSet serves a fail-closed webhook on pod DELETE that covers its own pod. Any restart
#   of that pod is final.
# Right: A cycle: the old pod cannot be removed without the webhook, nor the new one created before that. Observed.
apiVersion: v1
kind: Namespace
metadata: {name: policy}
---
apiVersion: v1
kind: Service
metadata: {name: gate, namespace: policy}
spec: {selector: {app: gate}, ports: [{port: 8443}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: gate, namespace: policy}
spec:
  replicas: 1
  selector: {matchLabels: {app: gate}}
  template:
    metadata: {labels: {app: gate}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: main, image: "images.example/app:1"}]
---
# stage
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: gate}
webhooks:
- name: gate.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {caBundle: LAB_CA, service: {namespace: policy, name: gate, port: 8443}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [pods]}]
  namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}]}
