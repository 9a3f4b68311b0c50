apiVersion: extguard.dev/v1
kind: Pack
name: kubevirt
sources:
- {from: kubevirt/kubevirt, revision: 'd923fdb8'}
deletion:
  finalizers:
  # The names without a domain are those of older releases.
  - names: [kubevirt.io/foregroundDeleteKubeVirt, foregroundDeleteKubeVirt]
    controller: &operator
      name: KubeVirt's virt-operator
      labels: [{kubevirt.io: virt-operator}]
    skips: KubeVirt is not uninstalled, so its webhooks and APIServices may stay registered
  - names: [kubevirt.io/virtOperatorFinalizer]
    controller: *operator
  - names:
    - kubevirt.io/foregroundDeleteVirtualMachine
    - foregroundDeleteVirtualMachine
    - kubevirt.io/virtualMachineControllerFinalize
    - kubevirt.io/migrationJobFinalize
    controller:
      name: KubeVirt's virt-controller
      labels: [{kubevirt.io: virt-controller}]
webhooks:
  programs:
  # It makes their Services and virt-api too, so manifests hold nothing that an assumed webhook could lead to.
  - by: *operator
    configurations: {names: [virt-api-mutator, virt-api-validator, virt-launcher-pod-mutator, virt-operator-validator]}
    registers: true
    servedByOthers: true
    rewrites: {when: atOnce}
    settings: {other: add a patch to spec.customizeComponents of the KubeVirt object}
