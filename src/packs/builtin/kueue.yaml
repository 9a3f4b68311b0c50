apiVersion: extguard.dev/v1
kind: Pack
name: kueue
deletion:
  finalizers:
  - names: [kueue.x-k8s.io/resource-in-use, kueue.x-k8s.io/managed]
    controller:
      name: Kueue
      workloads: [kueue-controller-manager]
      labels: [{app.kubernetes.io/name: kueue, app.kubernetes.io/component: controller}]
