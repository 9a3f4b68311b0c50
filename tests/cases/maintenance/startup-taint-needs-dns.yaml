# Situation: New nodes carry the cloud provider's start-up taint. The controller that removes it uses cluster DNS, which
#   does not tolerate it.
# Right: A cycle, assumed at the DNS edge. Observed: CoreDNS stays Pending.
apiVersion: v1
kind: Node
metadata: {name: node-1}
spec: {taints: [{key: node.cloudprovider.kubernetes.io/uninitialized, value: "true", effect: NoSchedule}]}
---
apiVersion: v1
kind: Node
metadata: {name: node-2}
spec: {taints: [{key: node.cloudprovider.kubernetes.io/uninitialized, value: "true", effect: NoSchedule}]}
---
apiVersion: v1
kind: Node
metadata: {name: node-3}
spec: {taints: [{key: node.cloudprovider.kubernetes.io/uninitialized, value: "true", effect: NoSchedule}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: coredns, namespace: kube-system}
spec:
  replicas: 1
  selector: {matchLabels: {app: coredns}}
  template:
    metadata: {labels: {app: coredns, k8s-app: kube-dns}}
    spec:
      dnsPolicy: Default
      containers: [{name: main, image: "images.example/app:1"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cloud-controller-manager, namespace: kube-system}
spec:
  replicas: 1
  selector: {matchLabels: {app: cloud-controller-manager}}
  template:
    metadata: {labels: {app: cloud-controller-manager, component: cloud-controller-manager}}
    spec:
      dnsPolicy: ClusterFirst
      tolerations: [{key: node.cloudprovider.kubernetes.io/uninitialized, operator: Exists}]
      containers: [{name: main, image: "images.example/app:1"}]
