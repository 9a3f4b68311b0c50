# Situation: Two Ignore webhooks on pod CREATE (30 s mutating, 10 s validating) cover the CNI, and their backends need
#   the CNI.
# Right: A warning: when calls hang, 40 s exceeds the 34 s that a CREATE gets, so no pod is created. Observed with a
#   silent loopback server: 30+3 s passes, 30+5 s fails.
apiVersion: v1
kind: Namespace
metadata: {name: kube-system}
---
apiVersion: v1
kind: Namespace
metadata: {name: policy}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: cilium, namespace: kube-system}
spec:
  selector: {matchLabels: {app: cilium}}
  template:
    metadata: {labels: {app: cilium}}
    spec:
      hostNetwork: true
      containers: [{name: main, image: "images.example/app:1"}]
---
apiVersion: v1
kind: Service
metadata: {name: sizer, namespace: policy}
spec: {selector: {app: sizer}, ports: [{port: 8443}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: sizer, namespace: policy}
spec:
  replicas: 1
  selector: {matchLabels: {app: sizer}}
  template:
    metadata: {labels: {app: sizer}}
    spec:
      containers: [{name: main, image: "images.example/app:1"}]
---
apiVersion: v1
kind: Service
metadata: {name: gate, namespace: policy}
spec: {selector: {app: gate}, ports: [{port: 8443}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gate, namespace: policy}
spec:
  replicas: 1
  selector: {matchLabels: {app: gate}}
  template:
    metadata: {labels: {app: gate}}
    spec:
      containers: [{name: main, image: "images.example/app:1"}]
---
# stage
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: sizer}
webhooks:
- name: sizer.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {namespace: policy, name: sizer, port: 8443}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  failurePolicy: Ignore
  timeoutSeconds: 30
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: gate}
webhooks:
- name: gate.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {namespace: policy, name: gate, port: 8443}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  failurePolicy: Ignore
  timeoutSeconds: 10
