# Situation: a mesh's chained CNI agent mounts the CNI folders, and the real CNI is not in the files (or is no DaemonSet, as in k3s). Another install has a pod webhook.
# Right: the agent does not hand out addresses, and is itself on the pod network, so it cannot be the pod network (reasoning).
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: mesh-cni-node, namespace: mesh}
spec:
  selector: {matchLabels: {app: mesh-cni-node}}
  template:
    metadata: {labels: {app: mesh-cni-node}}
    spec: {volumes: [{name: conf, hostPath: {path: /etc/cni/net.d}}, {name: bin, hostPath: {path: /opt/cni/bin}}], containers: [{name: main, image: registry.example.com/mesh-cni-node}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: queue, namespace: queue}
spec:
  selector: {matchLabels: {app: queue}}
  template:
    metadata: {labels: {app: queue}}
    spec: {containers: [{name: main, image: registry.example.com/queue}]}
---
apiVersion: v1
kind: Service
metadata: {name: queue, namespace: queue}
spec: {selector: {app: queue}, ports: [{port: 443}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: queue}
webhooks:
- name: queue.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  clientConfig: {service: {name: queue, namespace: queue}}
  rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]
  namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, queue]}]}
