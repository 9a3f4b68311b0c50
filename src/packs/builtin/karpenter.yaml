apiVersion: extguard.dev/v1
kind: Pack
name: karpenter
sources:
- {from: kubernetes-sigs/karpenter, revision: '22664681'}
- {from: aws/karpenter-provider-aws, revision: '1d927085'}
startup:
  autoscalers:
  - workloads: [karpenter]
    nodeLabels: [karpenter.sh/nodepool]
deletion:
  finalizers:
  - names: [karpenter.sh/termination]
    controller: &controller
      name: Karpenter
      labels: [{app.kubernetes.io/name: karpenter}]
    skips: the node may not be drained, and its cloud instance may keep running
    advice: Karpenter drains the node first. Look in the node's Events for pods that cannot be evicted.
  - names: [karpenter.k8s.aws/termination]
    controller: *controller
    skips: its launch templates and instance profiles stay in AWS
    advice: An EC2NodeClass waits until no NodeClaim names it. Its Events list those that remain.
destroys:
- {kinds: [NodeClaim.karpenter.sh], what: &instance the cloud instance}
- {kinds: [Node], finalizers: [karpenter.sh/termination], what: *instance}
- {kinds: [NodePool.karpenter.sh], what: the cloud instances of all its nodes}
