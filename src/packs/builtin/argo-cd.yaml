apiVersion: extguard.dev/v1
kind: Pack
name: argo-cd
sources:
- {from: argoproj/argo-cd, revision: '37ee0097'}
chartKinds: [Application.argoproj.io, ApplicationSet.argoproj.io]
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
deletion:
  finalizers:
  - names: [resources-finalizer.argocd.argoproj.io*, post-delete-finalizer.argocd.argoproj.io*]
    kinds: &application [Application.argoproj.io]
    controller: &controller
      name: Argo CD's application controller
      workloads: [argocd-application-controller]
      labels: [{app.kubernetes.io/name: argocd-application-controller}]
    skips: the resources that it deployed stay, and its post-delete hooks do not run
    progress: ["status.conditions[type=DeletionError].message"]
  - names: [resources-finalizer.argocd.argoproj.io]
    kinds: &project [AppProject.argoproj.io]
    controller: *controller
    skips: Applications that still name the project can no longer be deleted
  - names: [pre-delete-finalizer.argocd.argoproj.io*]
    controller: *controller
    skips: its pre-delete hooks do not run, or are not cleaned up
  - names: [argocd.argoproj.io/hook-finalizer]
    controller: *controller
    skips: a sync that still runs may not learn how this hook ended
  references:
  # Projects live beside the controller, and Applications may live anywhere.
  - from: *application
    to: *project
    field: spec.project
    default: default
    anyNamespace: true
    referrer:
      effect: needs
      finalizer: resources-finalizer.argocd.argoproj.io*
      orFinalizers: [pre-delete-finalizer.argocd.argoproj.io*, post-delete-finalizer.argocd.argoproj.io*]
    target: {effect: waits, finalizer: resources-finalizer.argocd.argoproj.io, mayBeAdded: true}
  pauses:
  # An approval from before the deletion began does not count.
  - kinds: *application
    finalizers: [resources-finalizer.argocd.argoproj.io*]
    when:
    - {field: status.resources.requiresDeletionConfirmation, is: true}
    - {field: "metadata.annotations[argocd.argoproj.io/deletion-approved]", olderThan: metadata.deletionTimestamp}
    reason: waits for the annotation argocd.argoproj.io/deletion-approved
    concerns: status.resources[requiresDeletionConfirmation=true]
    advice: The sync option Delete=confirm asks a person to confirm, once the deletion has begun.
    command: [annotate, --overwrite, "argocd.argoproj.io/deletion-approved={deleted}"]
  prunes:
  # Prune=false holds for a sync only, and does not stop a cascade.
  - kinds: *application
    installer: argo-cd
    finalizer: resources-finalizer.argocd.argoproj.io*
    selects: listedAndMarked
    takesUnlisted: true
    sparesKinds: &definition [CustomResourceDefinition.apiextensions.k8s.io]
    spares:
    - {annotation: argocd.argoproj.io/sync-options, values: [Delete=false]}
    - {annotation: helm.sh/resource-policy, values: [keep]}
    awaits: true
    waves: &waves [argocd.argoproj.io/sync-wave, helm.sh/hook-weight]
    restores: [{field: spec.syncPolicy.automated.selfHeal, is: true}]
    hooks:
    - finalizer: pre-delete-finalizer.argocd.argoproj.io
      signs: [{annotation: argocd.argoproj.io/hook, values: [PreDelete]}, {annotation: helm.sh/hook, values: [pre-delete]}]
    - finalizer: post-delete-finalizer.argocd.argoproj.io
      signs: [{annotation: argocd.argoproj.io/hook, values: [PostDelete]}, {annotation: helm.sh/hook, values: [post-delete]}]
    letGo: [patch, --type=merge, -p, '{"metadata":{"finalizers":null}}']
installation:
  orders:
  - title: Argo CD
    signs: [argocd.argoproj.io/hook, argocd.argoproj.io/sync-wave]
    phases:
    - {annotation: argocd.argoproj.io/hook, values: {PreSync: -1, Sync: 0, PostSync: 1}}
    - {annotation: helm.sh/hook, values: {pre-install: -1, pre-upgrade: -1, post-install: 1, post-upgrade: 1}}
    waves: *waves
    sync:
      kinds: *application
      when: [{field: status.operationState.phase, isNot: Succeeded}]
      awaited:
      - status.operationState.syncResult.resources[hookPhase=Running]
      - status.operationState.syncResult.resources[hookPhase=Failed]
      unapplied: status.resources[status=OutOfSync]
      wave: syncWave
    advice: In the source, move that object ahead of the Job, with the annotations argocd.argoproj.io/hook and
      argocd.argoproj.io/sync-wave. A sync that runs must be terminated before the next can begin.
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
    # It neither marks nor deletes a CRD, so every Application of one chart may list it.
    sharesKinds: *definition
    hintLabels: [app.kubernetes.io/instance]
    says:
      deletes: a cascading deletion of {owner} can delete {object}
      overwrites: syncing {owner} overwrites {object}
      letGo: "annotate {object} with argocd.argoproj.io/sync-options: Prune=false, then drop {object} from its source,
        and have the other owner apply {object} again"
