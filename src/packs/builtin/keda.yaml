apiVersion: extguard.dev/v1
kind: Pack
name: keda
sources:
- {from: kedacore/keda, revision: '121e3b40'}
- {from: kedacore/charts, revision: '1444d00d'}
deletion:
  finalizers:
  - names: [finalizer.keda.sh]
    controller: &operator
      name: KEDA's operator
      labels: [{app.kubernetes.io/name: keda-operator}]
  - names: [finalizer.keda.sh]
    kinds: [ScaledObject.keda.sh]
    controller: *operator
    skips: the target does not get its original replica count back, even with restoreToOriginalReplicaCount
webhooks:
  programs:
  - by: {name: KEDA's admission webhooks, labels: [{app.kubernetes.io/name: keda-admission-webhooks}]}
    configurations: {names: [keda-admission]}
    settings:
      failurePolicy: set the Helm value webhooks.failurePolicy
      timeoutSeconds: set the Helm value webhooks.timeoutSeconds
