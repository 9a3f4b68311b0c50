apiVersion: extguard.dev/v1
kind: Pack
name: keda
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
