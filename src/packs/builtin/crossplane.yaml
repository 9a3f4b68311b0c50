apiVersion: extguard.dev/v1
kind: Pack
name: crossplane
deletion:
  finalizers:
  - names: [finalizer.managedresource.crossplane.io]
    skips: the external resource stays at the provider
  - names: [in-use.crossplane.io]
    skips: the managed resources that use it can no longer be deleted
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
