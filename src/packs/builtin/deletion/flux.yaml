apiVersion: extguard.dev/v1
kind: Pack
name: flux
deletion:
  finalizers:
  - names: [finalizers.fluxcd.io]
    kinds: &release [HelmRelease.helm.toolkit.fluxcd.io]
    controller: {name: Flux's helm-controller, workloads: [helm-controller]}
    skips: the release is not uninstalled
    progress: &ready ["status.conditions[type=Ready].message"]
  - names: [finalizers.fluxcd.io]
    kinds: &kustomization [Kustomization.kustomize.toolkit.fluxcd.io]
    controller: {name: Flux's kustomize-controller, workloads: [kustomize-controller]}
    skips: the objects that it applied are not pruned
    progress: *ready
  - names: [finalizers.fluxcd.io]
    kinds: ["*.source.toolkit.fluxcd.io"]
    controller: {name: Flux's source-controller, workloads: [source-controller]}
    skips: the stored artifact stays
  references:
  # Without the account or the kubeconfig, the controllers log an error, clean nothing up and let the object go.
  - {from: *release, to: [ServiceAccount], field: spec.serviceAccountName, referrer: &prefers {effect: prefers, finalizer: finalizers.fluxcd.io}}
  - {from: *release, to: [Secret], field: spec.kubeConfig.secretRef, referrer: *prefers}
  - from: *kustomization
    to: [ServiceAccount]
    field: spec.serviceAccountName
    when: [{field: spec.prune, is: true}]
    referrer: *prefers
