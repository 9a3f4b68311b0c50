apiVersion: extguard.dev/v1
kind: Pack
name: gardener-resource-manager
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
