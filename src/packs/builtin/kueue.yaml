apiVersion: extguard.dev/v1
kind: Pack
name: kueue
sources:
- {from: kubernetes-sigs/kueue, revision: 'ff69552e'}
deletion:
  finalizers:
  - names: [kueue.x-k8s.io/resource-in-use, kueue.x-k8s.io/managed]
    controller: &kueue
      name: Kueue
      workloads: [kueue-controller-manager]
      labels: [{app.kubernetes.io/name: kueue, app.kubernetes.io/component: controller}]
webhooks:
  programs:
  - by: *kueue
    configurations: {names: [kueue-mutating-webhook-configuration, kueue-validating-webhook-configuration]}
    settings:
      namespaceSelector: set managedJobsNamespaceSelector in the Helm value managerConfig.controllerManagerConfigYaml
      failurePolicy: take the kind out of integrations.frameworks in the Helm value managerConfig.controllerManagerConfigYaml
