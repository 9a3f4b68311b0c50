apiVersion: extguard.dev/v1
kind: Pack
name: flux
sources:
- {from: fluxcd/kustomize-controller, revision: '186fb3b'}
- {from: fluxcd/helm-controller, revision: '0f61a86'}
- {from: fluxcd/image-reflector-controller, revision: 'debe2aaa'}
- {from: fluxcd/image-automation-controller, revision: 'd36e2ea0'}
- {from: fluxcd/notification-controller, revision: '2e46958a'}
chartKinds: [HelmRelease.helm.toolkit.fluxcd.io]
annotations: [kustomize.toolkit.fluxcd.io/ssa]
fields:
- kinds: [Kustomization.kustomize.toolkit.fluxcd.io]
  keep: [spec.kubeConfig.secretRef.name, spec.kubeConfig.configMapRef.name, status.inventory]
  always: true
- kinds: [HelmRelease.helm.toolkit.fluxcd.io]
  keep:
  - spec.kubeConfig.secretRef.name
  - spec.kubeConfig.configMapRef.name
  - spec.releaseName
  - spec.targetNamespace
  - status.history.name
  - status.history.namespace
  - status.inventory
  always: true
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
  - names: [finalizers.fluxcd.io]
    kinds: [ImageRepository.image.toolkit.fluxcd.io, ImagePolicy.image.toolkit.fluxcd.io]
    controller:
      name: Flux's image-reflector-controller
      labels: [{app.kubernetes.io/part-of: flux, app.kubernetes.io/component: image-reflector-controller}]
  - names: [finalizers.fluxcd.io]
    kinds: [ImageUpdateAutomation.image.toolkit.fluxcd.io]
    controller:
      name: Flux's image-automation-controller
      labels: [{app.kubernetes.io/part-of: flux, app.kubernetes.io/component: image-automation-controller}]
  - names: [finalizers.fluxcd.io]
    kinds: ["*.notification.toolkit.fluxcd.io"]
    controller:
      name: Flux's notification-controller
      labels: [{app.kubernetes.io/part-of: flux, app.kubernetes.io/component: notification-controller}]
  references:
  # Without the account, or a release's kubeconfig, the controllers log an error, clean nothing up and let the object go.
  - from: *release
    to: [ServiceAccount]
    field: spec.serviceAccountName
    when: [&active {field: spec.suspend, isNot: true}]
    referrer: &prefers {effect: prefers, finalizer: finalizers.fluxcd.io}
  - {from: *release, to: [Secret], field: spec.kubeConfig.secretRef, when: [*active], referrer: *prefers}
  - from: *kustomization
    to: [ServiceAccount]
    field: spec.serviceAccountName
    when: [*active, &not-orphaning {field: spec.deletionPolicy, isNot: Orphan}]
    whenAny: &pruning
    - {field: spec.prune, is: true}
    - {field: spec.deletionPolicy, is: Delete}
    - {field: spec.deletionPolicy, is: WaitForTermination}
    referrer: *prefers
  # A Kustomization that has something to prune tries for ever to reach its cluster.
  - from: *kustomization
    to: [Secret]
    field: spec.kubeConfig.secretRef
    when: [*active, *not-orphaning, {field: status.inventory.entries.id, set: true}]
    whenAny: *pruning
    referrer: {effect: needs, finalizer: finalizers.fluxcd.io}
    advice: If that cluster is gone too, set spec.suspend to true, and the Kustomization goes without pruning.
  prunes:
  - kinds: *kustomization
    installer: flux-kustomize
    finalizer: finalizers.fluxcd.io
    when: [*active, *not-orphaning]
    whenAny: *pruning
    selects: listedAndMarked
    spares:
    - {annotation: kustomize.toolkit.fluxcd.io/prune, values: [disabled], loose: true}
    - {label: kustomize.toolkit.fluxcd.io/prune, values: [disabled], loose: true}
    - {annotation: kustomize.toolkit.fluxcd.io/reconcile, values: [disabled], loose: true}
    - {label: kustomize.toolkit.fluxcd.io/reconcile, values: [disabled], loose: true}
    - {annotation: kustomize.toolkit.fluxcd.io/ssa, values: [Ignore], loose: true}
    - {label: kustomize.toolkit.fluxcd.io/ssa, values: [Ignore], loose: true}
    letGo: &suspend [patch, --type=merge, -p, '{"spec":{"suspend":true}}']
  - kinds: *release
    installer: flux-helm
    finalizer: finalizers.fluxcd.io
    when: [*active]
    selects: listed
    spares: [{annotation: helm.sh/resource-policy, values: [keep], loose: true}]
    letGo: *suspend
installation:
  dependencies:
  - kinds: [Kustomization.kustomize.toolkit.fluxcd.io, HelmRelease.helm.toolkit.fluxcd.io]
    field: spec.dependsOn
    weakenedBy: [readyExpr]
    when: [*active]
    reason: it depends on
    ready: &is-ready
    - {field: "status.conditions[type=Ready].status", is: "True"}
    - {field: status.observedGeneration, sameAs: metadata.generation}
    advice: One entry of spec.dependsOn can be taken out, in the source.
  - kinds: *kustomization
    field: spec.healthChecks
    when:
    - *active
    - {field: spec.wait, isNot: true}
    # With a kubeconfig, the checks name objects of another cluster.
    - {field: spec.kubeConfig.secretRef.name, set: false}
    - {field: spec.kubeConfig.configMapRef.name, set: false}
    reason: its health check waits for
    ready: *is-ready
    advice: The entry of spec.healthChecks can be taken out, in the source.
  - kinds: *kustomization
    marked: true
    when: [*active, {field: spec.wait, is: true}]
    reason: with spec.wait, it waits for what it has applied, such as
    ready: *is-ready
    advice: The Kustomization that applies the other can do without spec.wait.
ownership:
  installers:
  - name: flux-kustomize
    title: Flux Kustomization
    kind: Kustomization.kustomize.toolkit.fluxcd.io
    aliases: [ks]
    marks:
    - {label: kustomize.toolkit.fluxcd.io/name, value: "{name}"}
    - {label: kustomize.toolkit.fluxcd.io/namespace, value: "{namespace}"}
    records:
    - kinds: [Kustomization.kustomize.toolkit.fluxcd.io]
      local: [{field: spec.kubeConfig, value: ""}]
      entries: status.inventory.entries.id
    mayBeElsewhere: true
    yields:
    - {annotation: kustomize.toolkit.fluxcd.io/ssa, values: [IfNotPresent, Ignore], loose: true}
    - {label: kustomize.toolkit.fluxcd.io/ssa, values: [IfNotPresent, Ignore], loose: true}
    - {annotation: kustomize.toolkit.fluxcd.io/reconcile, value: disabled, loose: true}
    - {label: kustomize.toolkit.fluxcd.io/reconcile, value: disabled, loose: true}
    says:
      # No `deletes`: it prunes only what still bears its own labels.
      overwrites: "{owner} overwrites {object} regularly"
      letGo: "annotate {object} with kustomize.toolkit.fluxcd.io/prune: disabled, then drop {object} from its source"
  - name: flux-helm
    title: Flux HelmRelease
    kind: HelmRelease.helm.toolkit.fluxcd.io
    aliases: [hr]
    marks:
    - {label: helm.toolkit.fluxcd.io/name, value: "{name}"}
    - {label: helm.toolkit.fluxcd.io/namespace, value: "{namespace}"}
    records:
    - kinds: [HelmRelease.helm.toolkit.fluxcd.io]
      local: [{field: spec.kubeConfig, value: ""}]
      entries: status.inventory.entries.id
    drives:
      installer: helm
      name: ["{status.history.name}", "{spec.releaseName}", "{spec.targetNamespace}-{name}", "{name}"]
      namespace: ["{status.history.namespace}", "{spec.targetNamespace}", "{namespace}"]
    mayBeElsewhere: true
    # It also lists a chart's `crds/`, which releases share and never delete. Templated ones are in the Helm release.
    yields: [{field: kind, value: CustomResourceDefinition}]
    says:
      deletes: deleting {owner} deletes {object}
      overwrites: upgrading {owner} overwrites {object}
