apiVersion: extguard.dev/v1
kind: Pack
name: olm
sources:
- {from: operator-framework/operator-controller, revision: 'df2c201d'}
- {from: operator-framework/operator-lifecycle-manager, revision: '992bb097'}
fields:
- kinds: [ClusterExtension.olm.operatorframework.io]
  keep: [spec.namespace]
  always: true
- kinds: [BundleDeployment.core.rukpak.io]
  keep: [spec.installNamespace]
  always: true
- kinds: &sets [ClusterObjectSet.olm.operatorframework.io, ClusterExtensionRevision.olm.operatorframework.io]
  keep:
  - spec.lifecycleState
  - spec.phases.objects.ref
  - spec.phases.objects.object.apiVersion
  - spec.phases.objects.object.kind
  - spec.phases.objects.object.metadata.name
  - spec.phases.objects.object.metadata.namespace
  always: true
deletion:
  installLabels: [operators.coreos.com/*, olm.operatorframework.io/owner-name]
  finalizers:
  - names: [olm.operatorframework.io/cleanup-*]
    controller: &operator-controller
      name: operator-controller
      workloads: [operator-controller-controller-manager]
      labels: [{app.kubernetes.io/name: operator-controller, app.kubernetes.io/part-of: olm}]
    skips: operator-controller's caches for this extension are not cleared
  - names: [olm.operatorframework.io/teardown]
    controller: *operator-controller
  - names: [olm.operatorframework.io/delete-server-cache]
    controller:
      name: catalogd
      workloads: [catalogd-controller-manager]
      labels: [{app.kubernetes.io/name: catalogd, app.kubernetes.io/part-of: olm}]
    skips: catalogd's stored copy of the catalog is not removed
  - names: [operators.coreos.com/csv-cleanup]
    controller: {name: olm-operator, workloads: [olm-operator]}
    skips: the operator's cluster-scoped objects stay
  prunes:
  - kinds: [ClusterExtension.olm.operatorframework.io]
    installer: olm
    selects: owned
    letGo: &orphan [delete, --cascade=orphan]
    advice: If it has ClusterObjectSets, delete those in the same way.
  - {kinds: [BundleDeployment.core.rukpak.io], installer: rukpak, selects: owned, letGo: *orphan}
  # What lies outside its namespace cannot name it as an owner, so it goes by its labels.
  - kinds: [ClusterServiceVersion.operators.coreos.com]
    installer: olm-v0
    selects: marked
    sparesKinds: [CustomResourceDefinition.apiextensions.k8s.io]
    advice: OLM leaves an object from which the label olm.owner is removed.
ownership:
  installers:
  - name: olm
    title: ClusterExtension
    kind: ClusterExtension.olm.operatorframework.io
    aliases: [clusterextensions, extension]
    marks:
    - {label: olm.operatorframework.io/owner-name, value: "{name}"}
    - {label: olm.operatorframework.io/owner-kind, value: "{kind}"}
    records:
    # The Helm applier.
    - kinds: [Secret]
      labels: {owner: operator-controller, type: index, name: "{name}", version: "{revision}"}
      inForce: [{label: status, value: deployed}]
      retired: [{label: status, value: uninstalled}]
      passive: true
      encoded: true
      # A migration to the boxcutter applier leaves the release behind, still "deployed".
      replacedBy: *sets
    # The boxcutter applier, with its present label and its first one.
    - kinds: *sets
      labels: {olm.operatorframework.io/owner-name: "{name}"}
      retired: [{field: spec.lifecycleState, value: Archived}]
      entries: spec.phases.objects.object
      secrets: spec.phases.objects.ref
      adoptsByController: &by-controller
        stamp: olm.operatorframework.io/revision
        waitsWhen: [{field: spec.collisionProtection, value: Prevent}]
      says: &boxcutter
        deletes: deleting {owner} deletes {object}
        # An archived set deletes what it lists if that is stamped with the set's revision, whoever controls it.
        deletesUnreferenced: upgrading {owner} to a bundle without {object} deletes {object} if both owners are at the same revision
        letGo: delete it, and then its ClusterObjectSets, with --cascade=orphan, which leaves all that it installed
    - kinds: *sets
      labels: {olm.operatorframework.io/owner: "{name}"}
      retired: [{field: spec.lifecycleState, value: Archived}]
      entries: spec.phases.objects.object
      secrets: spec.phases.objects.ref
      adoptsByController: *by-controller
      says: *boxcutter
    drives: {installer: helm, name: ["{name}"], namespace: ["{spec.namespace}"]}
    progress:
      message: status.conditions[type=Progressing].message
      done: [{field: "status.conditions[type=Progressing].reason", value: Succeeded}]
      refusals:
      # The Helm applier: on an install, on an upgrade, and when admission denies its repair of drift.
      - text: "{kind} '{name}' already exists in namespace '{namespace}' and cannot be managed by operator-controller"
      - text: '{kind} "{name}" in namespace "{namespace}" exists and cannot be imported into the current release'
      - {text: 'patch error: {resource} "{name}" is forbidden', listed: true}
      # The boxcutter applier: on a collision, and when admission denies the dry run that comes before it.
      - text: "Object {kind}.{apiVersion} {namespace}/{name}\nAction: \"Collision\""
      - text: '{apiVersion}, Kind={kind} {namespace}/{name}: {any} "{any}" is forbidden'
    handOver: true
    says:
      deletes: deleting {owner} deletes {object}
      # An extension's objects go with it by garbage collection alone, but an upgrade deletes by the old list.
      deletesUnreferenced: upgrading {owner} to a bundle without {object} deletes {object}
      overwrites: "{owner} overwrites {object} regularly"
      letGo: delete it with --cascade=orphan, which leaves all that it installed; an upgrade to a bundle without {object} would delete {object}
  - name: rukpak
    title: BundleDeployment
    kind: BundleDeployment.core.rukpak.io
    aliases: [bundledeployments, bd]
    marks:
    - {label: core.rukpak.io/owner-name, value: "{name}"}
    - {label: core.rukpak.io/owner-kind, value: "{kind}"}
    drives: {installer: helm, name: ["{name}"], namespace: ["{spec.installNamespace}"]}
    handOver: true
    says:
      deletes: deleting {owner} deletes {object}
      overwrites: "{owner} overwrites {object} regularly"
  - name: olm-v0
    title: ClusterServiceVersion
    kind: ClusterServiceVersion.operators.coreos.com
    aliases: [csv]
    marks:
    - {label: olm.owner, value: "{name}"}
    - {label: olm.owner.namespace, value: "{namespace}"}
    - {label: olm.owner.kind, value: "{kind}"}
    records:
    - kinds: [ClusterServiceVersion.operators.coreos.com]
      # OLM copies each one to every namespace that its operator watches.
      retired: [{label: olm.copiedFrom, set: true}, {field: status.phase, values: [Replacing, Deleting]}]
      oneByOne: true
      named:
      - {entries: spec.customresourcedefinitions.owned, kind: CustomResourceDefinition.apiextensions.k8s.io, name: "{name}"}
      - {entries: spec.apiservicedefinitions.owned, kind: APIService.apiregistration.k8s.io, name: "{version}.{group}"}
      # An upgrade, and operators that watch different namespaces, own one API with OLM's blessing.
      sharedUnless: [{field: status.reason, values: [OwnerConflict, InterOperatorGroupOwnerConflict]}]
      says:
        overwrites: installing or upgrading {owner} overwrites {object}
        letGo: delete its Subscription and then the ClusterServiceVersion itself; OLM leaves CRDs in place
  - name: olm-v0-package
    title: OLM package
    marks:
    - {label: operators.coreos.com/*, value: "{any}"}
    shared: true
