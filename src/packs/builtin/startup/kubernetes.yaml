apiVersion: extguard.dev/v1
kind: Pack
name: kubernetes
startup:
  hostAnnotations:
  - external-dns.alpha.kubernetes.io/hostname
  - external-dns.alpha.kubernetes.io/internal-hostname
  - external-dns.kubernetes.io/hostname
  infrastructure:
  - provides: podNetwork
    names: [antrea-agent, aws-node, azure-cns, calico-node, canal, cilium, flannel, kindnet, kube-flannel*, kube-ovn-cni, kube-router, ovnkube-node, weave-net]
    podLabels: [{k8s-app: calico-node}, {k8s-app: cilium}, {k8s-app: flannel}, {k8s-app: aws-node}, {app: flannel}]
    hostPaths: [/etc/cni/net.d, /opt/cni/bin]
  - provides: serviceProxy
    names: [kube-proxy]
    podLabels: [{k8s-app: kube-proxy}]
  - provides: dns
    names: [coredns, kube-dns]
    podLabels: [{k8s-app: kube-dns}]
  roles:
  - key: pod-security.kubernetes.io/enforce
    value: privileged
    effects:
    - pod security is switched off there, so whoever may create pods can take over a node
  - key: pod-security.kubernetes.io/enforce
    value: baseline
    effects:
    - pod security enforces only the baseline level there, even if the cluster's default is stricter
  - key: pod-security.kubernetes.io/enforce
    value: restricted
    effects:
    - pod security refuses new pods there unless they meet the restricted level
fields:
# Which image a pod fails to pull.
- kinds: [Pod]
  keep:
  - status.containerStatuses.image
  - status.initContainerStatuses.image
  - status.initContainerStatuses.state.waiting.reason
