apiVersion: extguard.dev/v1
kind: Pack
name: cluster-api
sources:
- {from: kubernetes-sigs/cluster-api, revision: 'ae7ff047'}
destroys:
- {kinds: [Cluster.cluster.x-k8s.io], what: the workload cluster and its infrastructure}
- {kinds: [Machine.cluster.x-k8s.io], what: the machine at the infrastructure provider}
deletion:
  installLabels: [cluster.x-k8s.io/provider]
  finalizers:
  - names: [cluster.cluster.x-k8s.io]
    kinds: &cluster [Cluster.cluster.x-k8s.io]
    controller: &core
      name: the Cluster API controller
      workloads: [capi-controller-manager]
      labels: [{cluster.x-k8s.io/provider: cluster-api}]
    neverStrip: its Machines and their infrastructure cannot be deleted without it
    progress: &deleting ["status.conditions[type=Deleting].message"]
  - names: [machine.cluster.x-k8s.io]
    kinds: &machine [Machine.cluster.x-k8s.io]
    controller: *core
    skips: the node is not drained, and the server may stay at the provider
    progress: *deleting
  - names:
    - machinepool.cluster.x-k8s.io
    - cluster.x-k8s.io/machinedeployment
    - cluster.x-k8s.io/machineset
    - machinedeployment.topology.cluster.x-k8s.io
    - machineset.topology.cluster.x-k8s.io
    - addons.cluster.x-k8s.io
    controller: *core
  - names: [kubeadm.controlplane.cluster.x-k8s.io]
    controller:
      name: the kubeadm control plane controller
      workloads: [capi-kubeadm-control-plane-controller-manager]
      labels: [{cluster.x-k8s.io/provider: control-plane-kubeadm}]
    skips: the control plane's Machines are not deleted in order
  - names: ["*"]
    kinds: ["*.infrastructure.cluster.x-k8s.io"]
    skips: what it stands for stays at the provider

  pauses:
  - kinds: *cluster
    when: &paused [{field: spec.paused, is: true}]
    reason: is paused
    advice: &find-out Find out who paused it first. clusterctl move does, and the objects may be in use elsewhere by now.
    command: &unpause [patch, --type=merge, -p, '{"spec":{"paused":false}}']
    mayBeLifted: true
  # A Cluster's spec.paused holds all of its objects. Its annotation holds only itself.
  - kinds: &all-kinds
    - "*.cluster.x-k8s.io"
    - "*.infrastructure.cluster.x-k8s.io"
    - "*.controlplane.cluster.x-k8s.io"
    - "*.bootstrap.cluster.x-k8s.io"
    - "*.ipam.cluster.x-k8s.io"
    inheritedFrom:
      kind: Cluster.cluster.x-k8s.io
      fields: ["metadata.labels[cluster.x-k8s.io/cluster-name]", spec.clusterName]
    when: *paused
    reason: is paused with
    advice: *find-out
    command: *unpause
    mayBeLifted: true
  - kinds: *all-kinds
    when: [{field: "metadata.annotations[cluster.x-k8s.io/paused]", set: true}]
    reason: is paused by the annotation cluster.x-k8s.io/paused
    advice: Find out who paused it first.
    command: [annotate, cluster.x-k8s.io/paused-]
    mayBeLifted: true
  # The conditions lie in status.v1beta2 up to v1.10.
  - kinds: *machine
    whenAny:
    - {field: "status.conditions[reason=DrainingNode].message", contains: disruption budget}
    - {field: "status.v1beta2.conditions[reason=DrainingNode].message", contains: disruption budget}
    reason: is held by the drain of its node, since a disruption budget refuses an eviction
    progress: ["status.conditions[reason=DrainingNode].message", "status.v1beta2.conditions[reason=DrainingNode].message"]
    advice: The budget lies in the workload cluster. Run kubectl extguard check there, and make room in the budget. A node
      drain timeout on the Machine would end the wait too, by stopping those pods regardless.
  - kinds: *machine
    when: [{field: "metadata.annotations[pre-drain.delete.hook.machine.cluster.x-k8s.io*]", set: true}]
    reason: has a pre-drain hook
    advice: &hook The hook is an annotation, which the controller that added it must remove.
  - kinds: *machine
    when: [{field: "metadata.annotations[pre-terminate.delete.hook.machine.cluster.x-k8s.io*]", set: true}]
    reason: has a pre-terminate hook
    advice: *hook

  ownerHooks:
  - kinds: *machine
    annotation: pre-terminate.delete.hook.machine.cluster.x-k8s.io/kcp-cleanup
    owner: KubeadmControlPlane.controlplane.cluster.x-k8s.io
    reached:
    - {field: "status.conditions[type=Deleting].reason", is: WaitingForPreTerminateHook}
    - {field: "status.v1beta2.conditions[type=Deleting].reason", is: WaitingForPreTerminateHook}
    - {field: "status.conditions[type=PreTerminateDeleteHookSucceeded].status", is: "False"}
    ownerIsBusy:
    - {field: "status.conditions[type=Deleting].reason", is: WaitingForWorkersDeletion}
    - {field: "status.v1beta2.conditions[type=Deleting].reason", is: WaitingForWorkersDeletion}

  references:
  - from:
    - MachineDeployment.cluster.x-k8s.io
    - MachineSet.cluster.x-k8s.io
    - MachinePool.cluster.x-k8s.io
    - Machine.cluster.x-k8s.io
    to: *cluster
    field: spec.clusterName
    target: &cluster-deletes {effect: deletes, finalizer: cluster.cluster.x-k8s.io}
    referrer: {effect: needs}
  - from: [MachineSet.cluster.x-k8s.io, Machine.cluster.x-k8s.io]
    to:
    - MachineDeployment.cluster.x-k8s.io
    - MachineSet.cluster.x-k8s.io
    - KubeadmControlPlane.controlplane.cluster.x-k8s.io
    field: metadata.ownerReferences
    target: {effect: deletes}
  - {from: *cluster, field: spec.controlPlaneRef, referrer: *cluster-deletes}
  - {from: *cluster, field: spec.infrastructureRef, referrer: *cluster-deletes}
  - {from: *machine, field: spec.infrastructureRef, referrer: &machine-deletes {effect: deletes, finalizer: machine.cluster.x-k8s.io}}
  - {from: *machine, field: spec.bootstrap.configRef, referrer: *machine-deletes}
  - from: *cluster
    to: &class [ClusterClass.cluster.x-k8s.io]
    field: spec.topology.classRef
    refuses: true
    referrer: &needs-class {effect: needs, finalizer: cluster.cluster.x-k8s.io}
  - from: *cluster
    to: *class
    field: spec.topology.class
    namespaceField: spec.topology.classNamespace
    refuses: true
    referrer: *needs-class
---
apiVersion: extguard.dev/v1
kind: Pack
name: runtime-extensions
sources:
- {from: kubernetes-sigs/cluster-api, revision: 'ae7ff047'}
annotations:
- cluster.x-k8s.io/paused
- runtime.cluster.x-k8s.io/inject-ca-from-secret
- runtime.cluster.x-k8s.io/ok-to-delete
- runtime.cluster.x-k8s.io/pending-hooks
fields:
# Settings and topology variables can hold credentials, so none of them is listed.
- kinds: [ExtensionConfig.runtime.cluster.x-k8s.io]
  keep: [spec.clientConfig, spec.namespaceSelector, status]
  always: true
- kinds: [Cluster.cluster.x-k8s.io]
  keep:
  - spec.paused
  - spec.topology.class
  - spec.topology.classNamespace
  - spec.topology.classRef
  - status.conditions
  - status.v1beta2.conditions
  always: true
- kinds: [ClusterClass.cluster.x-k8s.io]
  keep:
  - spec.patches.name
  - spec.patches.external.discoverVariablesExtension
  - spec.patches.external.generateExtension
  - spec.patches.external.generatePatchesExtension
  - spec.patches.external.validateExtension
  - spec.patches.external.validateTopologyExtension
  - spec.upgrade.external.generateUpgradePlanExtension
  - status.conditions
  - status.v1beta2.conditions
  always: true
