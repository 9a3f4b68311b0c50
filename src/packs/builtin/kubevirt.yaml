apiVersion: extguard.dev/v1
kind: Pack
name: kubevirt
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
