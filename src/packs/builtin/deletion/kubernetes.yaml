apiVersion: extguard.dev/v1
kind: Pack
name: kubernetes
fields:
- kinds: [Role.rbac.authorization.k8s.io, ClusterRole.rbac.authorization.k8s.io]
  keep: [rules, aggregationRule]
- kinds: [RoleBinding.rbac.authorization.k8s.io, ClusterRoleBinding.rbac.authorization.k8s.io]
  keep: [roleRef, subjects]
- kinds: [StatefulSet.apps]
  keep: [spec.persistentVolumeClaimRetentionPolicy]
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
    controller: {name: the volume's driver, external: true}
    neverStrip: the disk would stay attached or allocated, with nothing that tracks it
  - names:
    - batch.kubernetes.io/job-tracking
    - networking.k8s.io/service-cidr-finalizer
    - resource.kubernetes.io/delete-protection
    controller: *manager
  - names: [service.kubernetes.io/load-balancer-cleanup]
    controller: {name: the cloud controller manager, external: true}
    skips: the cloud's load balancer stays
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
