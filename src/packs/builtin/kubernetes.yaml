apiVersion: extguard.dev/v1
kind: Pack
name: kubernetes
sources:
- {from: kubernetes/kubernetes, revision: v1.34.3, note: as its API server and controller manager were seen to behave}
destroys:
- kinds: [PersistentVolume]
  when: [{field: spec.persistentVolumeReclaimPolicy, is: Delete}]
  what: the disk and its data
- kinds: [Service]
  when: [{field: spec.type, is: LoadBalancer}]
  what: the load balancer and its address
annotations:
- extguard.dev/*
- kubernetes.io/config.mirror
# The views in src/kinds declare what analyses read. Listed here is what plans rewrite and match conditions often read.
fields:
- kinds:
  - MutatingWebhookConfiguration.admissionregistration.k8s.io
  - ValidatingWebhookConfiguration.admissionregistration.k8s.io
  keep: [webhooks]
  always: true
- kinds:
  - MutatingAdmissionPolicy.admissionregistration.k8s.io
  - MutatingAdmissionPolicyBinding.admissionregistration.k8s.io
  - ValidatingAdmissionPolicy.admissionregistration.k8s.io
  - ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io
  keep: [spec]
  always: true
- kinds: [APIService.apiregistration.k8s.io, Namespace, Service]
  keep: [spec, status]
  always: true
- kinds: [CustomResourceDefinition.apiextensions.k8s.io]
  keep: [spec.names, spec.conversion, spec.versions.subresources, status.conditions]
  always: true
# This field is made while a Secret is read, from the public certificates in its data.
- kinds: [Secret]
  keep: [certificates]
- kinds: [Ingress.networking.k8s.io, LimitRange, Node, PodDisruptionBudget.policy, ResourceQuota]
  always: true
- kinds: [Deployment.apps, StatefulSet.apps, DaemonSet.apps, ReplicationController]
  # Match conditions may read any part of a pod. Command lines, hooks and probes can hold credentials.
  keep: &workload
  - spec.updateStrategy
  - spec.serviceName
  - spec.template.metadata.annotations
  - spec.template.spec.affinity
  - spec.template.spec.containers.name
  - spec.template.spec.containers.ports
  - spec.template.spec.containers.securityContext
  - spec.template.spec.hostIPC
  - spec.template.spec.hostPID
  - spec.template.spec.initContainers.name
  - spec.template.spec.initContainers.ports
  - spec.template.spec.initContainers.securityContext
  - spec.template.spec.nodeSelector
  - spec.template.spec.priorityClassName
  - spec.template.spec.restartPolicy
  - spec.template.spec.runtimeClassName
  - spec.template.spec.securityContext
  - spec.template.spec.volumes.name
  - spec.template.spec.volumes.hostPath
  - spec.template.spec.volumes.image
  - spec.template.spec.volumes.persistentVolumeClaim
  - spec.template.spec.volumes.projected
  - status
  always: true
- kinds: [ReplicaSet.apps]
  keep: *workload
- kinds: [Pod]
  keep:
  - spec.containers.name
  - spec.containers.ports
  - spec.initContainers.name
  - spec.volumes.name
  - spec.volumes.ephemeral.volumeClaimTemplate.spec.accessModes
  - spec.volumes.persistentVolumeClaim
- kinds: [Lease.coordination.k8s.io]
  keep: [spec]
startup:
  autoscalers:
  - workloads: [cluster-autoscaler*]
    configMaps: [cluster-autoscaler-status]
  poolLabels:
  - cloud.google.com/gke-nodepool
  - eks.amazonaws.com/nodegroup
  - kubernetes.azure.com/agentpool
  - karpenter.sh/nodepool
  - kops.k8s.io/instancegroup
  - worker.gardener.cloud/pool
  - pool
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
  - provides: controlPlaneTunnel
    names: [konnectivity-agent]
    podLabels: [{k8s-app: konnectivity-agent}]
  taints:
  - key: node.cloudprovider.kubernetes.io/uninitialized
    onEveryNewNode: true
    removedBy:
      names: [cloud-controller-manager, cloud-node-manager, aws-cloud-controller-manager, hcloud-cloud-controller-manager, openstack-cloud-controller-manager, vsphere-cloud-controller-manager]
      podLabels: [{component: cloud-controller-manager}, {k8s-app: cloud-controller-manager}]
  - key: node.cilium.io/agent-not-ready
    removedBy: {names: [cilium-operator], podLabels: [{io.cilium/app: operator}]}
  - key: cni.istio.io/not-ready
    removedBy: {podLabels: [{app: istiod}]}
  - key: ebs.csi.aws.com/agent-not-ready
    removedBy: {names: [ebs-csi-node]}
  - key: efs.csi.aws.com/agent-not-ready
    removedBy: {names: [efs-csi-node]}
  csiDrivers:
  - {name: ebs.csi.aws.com, attacher: {names: [ebs-csi-controller]}}
  - {name: nfs.csi.k8s.io, nodePlugin: {names: [csi-nfs-node]}}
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
deletion:
  installLabels:
  - app.kubernetes.io/instance
  - app.kubernetes.io/name
  - app.kubernetes.io/part-of
  finalizers:
  - names: [foregroundDeletion, orphan]
    controller: {name: the garbage collector, external: true}
    neverStrip: the garbage collector removes it once it has dealt with the dependents
    advice: Check that kube-controller-manager runs, and that every API group can be discovered.
  - names: [customresourcecleanup.apiextensions.k8s.io]
    controller: {name: the API server, external: true}
    neverStrip: the instances would stay stored and unreachable, and come back with the next CRD of this name
  - names: [kubernetes.io/pvc-protection, kubernetes.io/pv-protection, kubernetes.io/vac-protection]
    controller: &manager {name: kube-controller-manager, external: true}
    neverStrip: the volume would be released while it is in use
  - names: [kubernetes.io/pv-controller, external-provisioner.volume.kubernetes.io/finalizer, external-attacher/*]
    controller: &driver {name: the volume's driver, external: true}
    neverStrip: &disk the disk would stay attached or allocated, with nothing that tracks it
  - names: [external-provisioner.volume.kubernetes.io/finalizer]
    kinds: [PersistentVolume]
    controller: *driver
    driver: {field: spec.csi.driver, sidecar: provisioner}
    neverStrip: *disk
    progress: [status.message]
  - names: [external-attacher/*]
    kinds: [PersistentVolume]
    controller: *driver
    driver: {field: spec.csi.driver, sidecar: attacher}
    neverStrip: *disk
  - names: [external-attacher/*]
    kinds: [VolumeAttachment.storage.k8s.io]
    controller: *driver
    driver: {field: spec.attacher, sidecar: attacher}
    neverStrip: *disk
    progress: [status.detachError.message]
  - names:
    - batch.kubernetes.io/job-tracking
    - networking.k8s.io/service-cidr-finalizer
    - resource.kubernetes.io/delete-protection
    controller: *manager
  - names: [service.kubernetes.io/load-balancer-cleanup]
    controller: {name: the cloud controller manager, external: true}
    skips: the cloud's load balancer stays
  - names: [service.kubernetes.io/load-balancer-cleanup]
    kinds: [Service]
    controller: {name: the cloud controller manager, external: true}
    skips: the cloud's load balancer stays
    served:
    - field: status.loadBalancer.ingress
      set: true
      otherwise: it has no address, so no cloud controller may be serving it
    advice: Read the Service's Events, and check that the cloud controller manager runs and that its credentials work.
  # A provider that no pack knows may work on these from outside the cluster.
  - names: ["*"]
    kinds: [Service, Ingress.networking.k8s.io, Gateway.gateway.networking.k8s.io]
    skips: a load balancer that its controller made, perhaps at a cloud provider, stays
  references:
  - from: [Pod]
    to: [PersistentVolumeClaim]
    field: spec.volumes.persistentVolumeClaim.claimName
    sameNamespace: true
    when: [{field: spec.nodeName, set: true}]
    target: {effect: waits, finalizer: kubernetes.io/pvc-protection}
    advice: >-
      Check the volume's reclaim policy first: with Delete, the data goes with the claim. Never remove the finalizer.
  # The claim of a generic ephemeral volume.
  - from: [Pod]
    to: [PersistentVolumeClaim]
    field: spec.volumes.name
    generated: true
    sameNamespace: true
    when: [{field: spec.nodeName, set: true}, {field: metadata.deletionTimestamp, set: false}]
    target: {effect: waits, finalizer: kubernetes.io/pvc-protection}
    advice: The claim is the pod's ephemeral volume, and goes with the pod. Never remove the finalizer.
  - from: [VolumeAttachment.storage.k8s.io]
    to: [PersistentVolume]
    field: spec.source.persistentVolumeName
    target: {effect: follows, finalizer: external-attacher/*}
  - from: [PersistentVolumeClaim]
    to: [PersistentVolume]
    field: spec.volumeName
    target: {effect: waits, finalizer: kubernetes.io/pv-protection}
  - from: [PersistentVolume]
    to: [PersistentVolumeClaim]
    field: spec.claimRef
    when: [{field: spec.persistentVolumeReclaimPolicy, is: Delete}]
    target: &takes {effect: takes}
  - {from: [Endpoints], to: [Service], field: metadata.name, sameNamespace: true, target: *takes}
  - from: [Secret]
    to: [ServiceAccount]
    field: metadata.annotations[kubernetes.io/service-account.name]
    sameNamespace: true
    target: *takes
  - {from: [Pod], to: [Node], field: spec.nodeName, target: *takes}
