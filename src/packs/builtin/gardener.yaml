apiVersion: extguard.dev/v1
kind: Pack
name: gardener
sources:
- {from: gardener/gardener, revision: 'b312835d'}
destroys:
- {kinds: [Shoot.core.gardener.cloud], what: "the shoot cluster, with its machines, disks and network"}
- {kinds: [BackupBucket.core.gardener.cloud, BackupBucket.extensions.gardener.cloud], what: the bucket at the provider}
- {kinds: [BackupEntry.core.gardener.cloud, BackupEntry.extensions.gardener.cloud], what: the etcd backups in the bucket}
# Each has a twin of the same kind and name in the group core.gardener.cloud.
printedWithGroup: [BackupBucket.extensions.gardener.cloud, BackupEntry.extensions.gardener.cloud]
startup:
  hostAnnotations:
  - dns.gardener.cloud/dnsnames
  - cert.gardener.cloud/dnsnames
  - cert.gardener.cloud/commonname
  roles:
  - key: gardener.cloud/role
    value: extension
    effects:
    - &deny-all gardenlet adds a deny-all NetworkPolicy, which cuts off every pod that lacks Gardener's networking labels
    - its pods can label themselves to reach the API servers of shoots and the istio gateways
  - key: gardener.cloud/role
    value: shoot
    effects:
    - *deny-all
    - extension controllers expect a Cluster resource of the namespace's name
    - on kube-system, it marks the whole cluster as a self-hosted shoot
  - key: gardener.cloud/role
    value: project
    effects:
    - with the label project.gardener.cloud/name a Project can adopt the namespace, and the namespace is deleted with that Project
    - Gardener's admission controller starts to check its Secrets, and refuses its deletion until the Project is terminating
  - key: gardener.cloud/role
    value: istio-system
    effects: [*deny-all]
  - key: gardener.cloud/role
    value: istio-ingress
    effects:
    - *deny-all
    - its pods become network peers of the VPN, nginx and basic-auth Services
  - key: gardener.cloud/role
    value: exposureclass-handler*
    effects:
    - gardenlet deletes the namespace if it names an exposure class handler that is not configured
deletion:
  finalizers:
  - names: [gardener]
    kinds: [Seed.core.gardener.cloud, ManagedSeed.seedmanagement.gardener.cloud]
    controller: &gardenlet {name: gardenlet, external: true}
    skips: what Gardener deployed to the seed stays
    progress: &operation [status.lastOperation.description, status.lastError.description]
  - names: [gardener]
    kinds: [BackupBucket.core.gardener.cloud]
    controller: *gardenlet
    skips: the bucket stays at the provider, and its entries can no longer be deleted
    progress: *operation
    advice: &wake gardenlet looks at it again when it is annotated gardener.cloud/operation=reconcile.
  - names: [gardener]
    kinds: [BackupEntry.core.gardener.cloud]
    controller: *gardenlet
    skips: the backups are not erased, and the entry's twin stays in the seed
    progress: *operation
    advice: *wake
  - names: [gardener]
    kinds: [Shoot.core.gardener.cloud]
    controller: *gardenlet
    neverStrip: Gardener refuses that until the Shoot's deletion has succeeded
    progress: [status.lastOperation.description, status.lastErrors.description]
  - names: [gardener]
    kinds:
    - Project.core.gardener.cloud
    - CloudProfile.core.gardener.cloud
    - NamespacedCloudProfile.core.gardener.cloud
    - ExposureClass.core.gardener.cloud
    - Quota.core.gardener.cloud
    controller: &manager {name: gardener-controller-manager, external: true}
  - names: [gardener]
    kinds: &bindings [SecretBinding.core.gardener.cloud, CredentialsBinding.security.gardener.cloud]
    controller: *manager
    neverStrip: Gardener refuses that while a Shoot uses the binding
  - names:
    - core.gardener.cloud/controllerregistration
    - core.gardener.cloud/controllerdeployment
    - core.gardener.cloud/shootstate
    - gardener.cloud/secretbinding
    - gardener.cloud/credentialsbinding
    - gardener.cloud/gardener
    - gardener.cloud/reference-protection
    controller: *manager
  - names: [core.gardener.cloud/backupbucket, core.gardener.cloud/controllerinstallation]
    controller: *gardenlet
  - names: [extensions.gardener.cloud/*]
    kinds: ["*.extensions.gardener.cloud"]
    skips: what the extension made at the provider stays
    progress: *operation
  - names: [resources.gardener.cloud/gardener-resource-manager*]
    controller: {name: gardener-resource-manager, workloads: [gardener-resource-manager]}
    skips: the objects that it manages stay
  - names: [gardener.cloud/operator]
    controller: {name: gardener-operator, workloads: [gardener-operator]}

  # gardenlet looks only at a new generation and at this annotation. Its back-off grows to about 17 minutes.
  wakes:
  - kinds: [BackupBucket.core.gardener.cloud, BackupEntry.core.gardener.cloud]
    annotation: gardener.cloud/operation
    value: reconcile
    failedWhen: [{field: status.lastError.description, set: true}]

  pauses:
  - kinds: [BackupEntry.core.gardener.cloud]
    when:
    - {field: status.lastOperation.type, is: Delete}
    - {field: status.lastOperation.state, is: Pending}
    reason: is in its grace period
    until: {field: status.lastOperation.description, after: "scheduled for "}
    advice: >-
      The backups are kept until then on purpose. The annotation backupentry.core.gardener.cloud/force-deletion=true
      erases them now; extguard never sets it.
  - kinds: [BackupEntry.core.gardener.cloud]
    when:
    - {field: status.lastOperation.type, is: Migrate}
    - {field: status.lastOperation.state, is: Succeeded}
    - {field: "metadata.annotations[gardener.cloud/operation]", isNot: restore}
    reason: was migrated, and gardenlet ignores it until it is restored
    advice: Its restoration starts when it is annotated gardener.cloud/operation=restore.

  confirmations:
  - annotation: &confirmation confirmation.gardener.cloud/deletion
    kinds:
    - Shoot.core.gardener.cloud
    - Project.core.gardener.cloud
    - ShootState.core.gardener.cloud
    - Garden.operator.gardener.cloud
    - BackupBucket.extensions.gardener.cloud
    - BackupEntry.extensions.gardener.cloud
    - ContainerRuntime.extensions.gardener.cloud
    - ControlPlane.extensions.gardener.cloud
    - DNSRecord.extensions.gardener.cloud
    - Extension.extensions.gardener.cloud
    - Infrastructure.extensions.gardener.cloud
    - Network.extensions.gardener.cloud
    - OperatingSystemConfig.extensions.gardener.cloud
    - SelfHostedShootExposure.extensions.gardener.cloud
    - Worker.extensions.gardener.cloud
    - Etcd.druid.gardener.cloud
  - annotation: *confirmation
    kinds: [CustomResourceDefinition.apiextensions.k8s.io]
    when: [{field: "metadata.labels[gardener.cloud/deletion-protected]", is: "true"}]

  references:
  # Backups. An entry names no Cluster resource on purpose: that is normally gone before the entry is deleted.
  - from: &entry [BackupEntry.core.gardener.cloud]
    to: &bucket [BackupBucket.core.gardener.cloud]
    field: spec.bucketName
    refuses: true
    target: &waits {effect: waits, finalizer: gardener}
    referrer: &needs {effect: needs, finalizer: gardener}
    gate:
      name: succeeded
      mayBeSet: true
      tests:
      - {field: status.lastError, set: false, otherwise: it has a lastError}
      - {field: status.observedGeneration, sameAs: metadata.generation, otherwise: its observed generation is outdated}
      - {field: status.lastOperation.state, set: true, otherwise: it has recorded no operation yet}
      - {field: status.lastOperation.state, is: Succeeded, otherwise: its last operation has not succeeded}
  - from: *entry
    to: [BackupEntry.extensions.gardener.cloud]
    field: metadata.name
    elsewhere: seed
    referrer: &deletes {effect: deletes, finalizer: gardener}
  - from: *bucket
    to: [BackupBucket.extensions.gardener.cloud]
    field: metadata.name
    elsewhere: seed
    referrer: *deletes
  - from: *bucket
    to: &credentials [Secret, WorkloadIdentity.security.gardener.cloud]
    field: spec.credentialsRef
    referrer: *needs
    target: &held-by-bucket {effect: waits, finalizer: core.gardener.cloud/backupbucket}
  - from: *bucket
    to: [Secret]
    field: spec.secretRef
    referrer: *needs
    target: {effect: waits, finalizer: gardener.cloud/gardener}
  # An entry is erased with its bucket's generated Secret if there is one, and else with its credentials.
  - {from: *bucket, to: [Secret], field: status.generatedSecretRef, referrer: {effect: lends}, target: *held-by-bucket}
  - from: *bucket
    to: *credentials
    field: spec.credentialsRef
    when: [{field: status.generatedSecretRef, set: false}]
    referrer: {effect: lends}
  - from: [BackupEntry.extensions.gardener.cloud]
    to: [Secret]
    field: spec.secretRef
    referrer: {effect: prefers, finalizer: extensions.gardener.cloud/backupentry}
    target: {effect: waits, finalizer: extensions.gardener.cloud/backupentry}
  - from: [BackupBucket.extensions.gardener.cloud]
    to: [Secret]
    field: spec.secretRef
    target: {effect: waits, finalizer: extensions.gardener.cloud/backupbucket}

  # Seeds
  - {from: *bucket, to: &seed [Seed.core.gardener.cloud], field: metadata.ownerReferences, target: *deletes}
  - {from: *bucket, to: *seed, field: spec.seedName, target: *waits}
  - {from: &shoot [Shoot.core.gardener.cloud], to: *seed, field: spec.seedName, refuses: true, target: *waits}
  - {from: *shoot, to: *seed, field: status.seedName, refuses: true}
  - from: &installation [ControllerInstallation.core.gardener.cloud]
    to: *seed
    field: spec.seedRef.name
    target: {effect: deletes}
    referrer: {effect: needs, finalizer: core.gardener.cloud/controllerinstallation}
  - {from: &managed-seed [ManagedSeed.seedmanagement.gardener.cloud], to: *seed, field: metadata.name, referrer: *deletes}
  - {from: *managed-seed, to: *shoot, field: spec.shoot.name, refuses: true}
  - {from: *shoot, to: *managed-seed, field: spec.seedName, anyNamespace: true, refuses: true}

  # Extensions
  - from: *installation
    to: [ControllerRegistration.core.gardener.cloud]
    field: spec.registrationRef.name
    target: {effect: waits, finalizer: core.gardener.cloud/controllerregistration}
  - from: [ControllerRegistration.core.gardener.cloud]
    to: [ControllerDeployment.core.gardener.cloud]
    field: spec.deployment.deploymentRefs.name
    target: {effect: waits, finalizer: core.gardener.cloud/controllerdeployment}
  - from: [ManagedResource.resources.gardener.cloud]
    field: status.resources
    when: [{field: spec.keepObjects, isNot: true}]
    referrer: {effect: follows}

  # Projects, profiles and credentials
  - from: [Project.core.gardener.cloud]
    to: [Namespace]
    field: spec.namespace
    referrer: {effect: follows, finalizer: gardener}
  - from: *shoot
    to: [Project.core.gardener.cloud]
    field: metadata.namespace
    targetField: spec.namespace
    target: *waits
  - {from: *shoot, to: &profile [CloudProfile.core.gardener.cloud], field: spec.cloudProfileName, target: *waits}
  - from: *shoot
    to: [CloudProfile.core.gardener.cloud, NamespacedCloudProfile.core.gardener.cloud]
    field: spec.cloudProfile
    target: *waits
  - {from: [NamespacedCloudProfile.core.gardener.cloud], to: *profile, field: spec.parent.name, target: *waits}
  - {from: *shoot, to: [ExposureClass.core.gardener.cloud], field: spec.exposureClassName, target: *waits}
  - {from: *shoot, to: [SecretBinding.core.gardener.cloud], field: spec.secretBindingName, target: *waits}
  - {from: *shoot, to: [CredentialsBinding.security.gardener.cloud], field: spec.credentialsBindingName, target: *waits}
  - {from: *bindings, to: [Quota.core.gardener.cloud], field: quotas, target: *waits}
  - from: [SecretBinding.core.gardener.cloud]
    to: [Secret]
    field: secretRef
    target: {effect: waits, finalizer: gardener.cloud/*}
  - from: [CredentialsBinding.security.gardener.cloud]
    to: *credentials
    field: credentialsRef
    target: {effect: waits, finalizer: gardener.cloud/*}
  - from: *shoot
    to: [Secret, ConfigMap]
    field: spec.resources.resourceRef
    target: {effect: waits, finalizer: gardener.cloud/reference-protection}

  prunes:
  - kinds: [ManagedResource.resources.gardener.cloud]
    installer: gardener
    finalizer: resources.gardener.cloud/gardener-resource-manager*
    when: [{field: spec.keepObjects, isNot: true}]
    selects: listed
    spares: [{annotation: resources.gardener.cloud/keep-object, values: ["1", t, T, "true", "True", "TRUE"]}]
    awaits: true
    letGo: [patch, --type=merge, -p, '{"spec":{"keepObjects":true}}']
---
apiVersion: extguard.dev/v1
kind: Pack
name: gardener-resource-manager
sources:
- {from: gardener/gardener, revision: 'b312835d'}
annotations: [resources.gardener.cloud/origin]
fields:
- kinds: [ManagedResource.resources.gardener.cloud]
  keep:
  - spec.class
  - status.resources.apiVersion
  - status.resources.kind
  - status.resources.namespace
  - status.resources.name
  always: true
ownership:
  installers:
  - name: gardener
    title: ManagedResource
    kind: ManagedResource.resources.gardener.cloud
    aliases: [mr]
    marks:
    - annotation: resources.gardener.cloud/origin
      values: ["{any}:{namespace}/{name}", "{namespace}/{name}"]
    records:
    # Most of a seed's ManagedResources describe its shoots.
    - kinds: [ManagedResource.resources.gardener.cloud]
      local: [{field: spec.class, value: seed}]
      entries: status.resources
    mayBeElsewhere: true
    says:
      deletes: deleting {owner} deletes {object}
      overwrites: "{owner} overwrites {object} regularly"
      letGo: "annotate {object} with resources.gardener.cloud/mode: Ignore in its manifests"
