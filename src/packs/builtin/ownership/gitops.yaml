apiVersion: extguard.dev/v1
kind: Pack
name: argo-cd
annotations: [argocd.argoproj.io/tracking-id]
fields:
- kinds: [Application.argoproj.io]
  keep:
  - spec.destination.server
  - spec.destination.name
  - status.resources.group
  - status.resources.kind
  - status.resources.namespace
  - status.resources.name
  - status.resources.hook
  - status.resources.requiresPruning
  always: true
ownership:
  installers:
  - name: argo-cd
    title: Argo CD Application
    kind: Application.argoproj.io
    aliases: [argocd, app]
    marks:
    # An Application in Argo CD's own namespace is named without it.
    - annotation: argocd.argoproj.io/tracking-id
      values:
      - "{namespace}_{name}:{object.group}/{object.kind}:{object.namespace}/{object.name}"
      - "{name}:{object.group}/{object.kind}:{object.namespace}/{object.name}"
    records:
    - kinds: [Application.argoproj.io]
      local:
      - {field: spec.destination.server, value: "https://kubernetes.default.svc*"}
      - {field: spec.destination.name, value: in-cluster}
      entries: status.resources
      skip: [hook, requiresPruning]
    mayBeElsewhere: true
    hintLabels: [app.kubernetes.io/instance]
    says:
      deletes: a cascading deletion of {owner} can delete {object}
      overwrites: syncing {owner} overwrites {object}
      letGo: "annotate {object} with argocd.argoproj.io/sync-options: Prune=false, then drop {object} from its source"
---
apiVersion: extguard.dev/v1
kind: Pack
name: flux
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
    yields: [{annotation: kustomize.toolkit.fluxcd.io/ssa, values: [IfNotPresent, Ignore]}]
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
