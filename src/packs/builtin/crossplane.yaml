apiVersion: extguard.dev/v1
kind: Pack
name: crossplane
sources:
- {from: crossplane/crossplane, revision: '2d040d2d'}
webhooks:
  programs:
  - by: {name: Crossplane, labels: [{app: crossplane, app.kubernetes.io/part-of: crossplane}]}
    configurations: {names: [crossplane-no-usages]}
    registers: true
    rewrites: {when: atStart}
    settings: {other: "set the Helm value webhooks.enabled to false, after which Usages protect nothing"}
    assumes:
    - type: validating
      configuration: crossplane-no-usages
      name: nousages.protection.crossplane.io
      service: {name: crossplane-webhooks, port: 9443}
      sets:
        rules: [{operations: [DELETE], apiGroups: ["*"], resources: ["*"]}]
        objectSelector: {matchLabels: {crossplane.io/in-use: "true"}}
destroys:
- kinds: ["*"]
  finalizers: &managed [finalizer.managedresource.crossplane.io]
  when: [&deletes {field: spec.deletionPolicy, isNot: Orphan}, {field: spec.managementPolicies, set: false}]
  what: &external the external resource at the provider
- {kinds: ["*"], finalizers: *managed, when: [*deletes, {field: spec.managementPolicies, is: "*"}], what: *external}
- {kinds: ["*"], finalizers: *managed, when: [{field: spec.managementPolicies, is: Delete}], what: *external}
deletion:
  finalizers:
  - names: [finalizer.managedresource.crossplane.io]
    skips: the external resource stays at the provider
  - names: [in-use.crossplane.io]
    skips: the managed resources that use it can no longer be deleted
  - names:
    - composite.apiextensions.crossplane.io
    - defined.apiextensions.crossplane.io
    - offered.apiextensions.crossplane.io
    - usage.apiextensions.crossplane.io
    - lock.pkg.crossplane.io
    - watchoperation.ops.crossplane.io
    controller: &core
      name: Crossplane
      labels: [{app: crossplane, app.kubernetes.io/part-of: crossplane}]
  - names: [finalizer.apiextensions.crossplane.io]
    controller: *core
    skips: the claim's composite resource, and all that it is composed of, may stay
  - names: [revision.pkg.crossplane.io]
    controller: *core
    skips: the package stays listed in Crossplane's Lock
  pauses:
  - kinds: ["*"]
    finalizers:
    - finalizer.managedresource.crossplane.io
    - composite.apiextensions.crossplane.io
    - finalizer.apiextensions.crossplane.io
    - defined.apiextensions.crossplane.io
    - offered.apiextensions.crossplane.io
    - revision.pkg.crossplane.io
    when: [{field: "metadata.annotations[crossplane.io/paused]", is: "true"}]
    reason: is paused by the annotation crossplane.io/paused
    advice: Find out who paused it first. Once it is resumed, the external resource is deleted, unless its policy keeps it.
    command: [annotate, crossplane.io/paused-]
    mayBeLifted: true
  references:
  # Each provider has its own kinds, so a managed resource is known by its finalizer.
  - from: ["*"]
    to: &configs ["ProviderConfig.*", "ClusterProviderConfig.*"]
    field: spec.providerConfigRef
    when:
    - {field: spec.deletionPolicy, isNot: Orphan}
    - {field: spec.managementPolicies, set: false}
    referrer: &needs {effect: needs, finalizer: finalizer.managedresource.crossplane.io}
  - from: ["*"]
    to: *configs
    field: spec.providerConfigRef
    when:
    - {field: spec.deletionPolicy, isNot: Orphan}
    - {field: spec.managementPolicies, is: "*"}
    referrer: *needs
  - {from: ["*"], to: *configs, field: spec.providerConfigRef, when: [{field: spec.managementPolicies, is: Delete}], referrer: *needs}
  - {from: ["*"], to: *configs, field: spec.providerConfigRef, target: {effect: waits, finalizer: in-use.crossplane.io}}
  - from: *configs
    to: [Secret]
    field: spec.credentials.secretRef
    when: [{field: spec.credentials.source, is: Secret}]
    referrer: {effect: lends}
