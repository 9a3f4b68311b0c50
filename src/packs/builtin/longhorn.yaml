apiVersion: extguard.dev/v1
kind: Pack
name: longhorn
sources:
- {from: longhorn/longhorn-manager, revision: '5ddaa369'}
deletion:
  finalizers:
  - names: [longhorn.io]
    controller: &manager
      name: Longhorn's manager
      labels: [{app: longhorn-manager}]
    skips: what Longhorn keeps for it, such as replica data on a node or a backup in the backup target, may stay
webhooks:
  programs:
  # Every field is in its code.
  - by: *manager
    configurations: {names: [longhorn-webhook-mutator, longhorn-webhook-validator]}
    registers: true
    rewrites: {when: atStart}
    assumes:
    - type: mutating
      configuration: longhorn-webhook-mutator
      name: mutator.longhorn.io
      service: &service {name: longhorn-admission-webhook, port: 9502}
      sets:
        rules: [&own {operations: [CREATE, UPDATE], apiGroups: [longhorn.io], resources: ["*"]}]
    - type: validating
      configuration: longhorn-webhook-validator
      name: validator.longhorn.io
      service: *service
      sets:
        rules:
        - *own
        - operations: [DELETE]
          apiGroups: [longhorn.io]
          resources: [backingimages, backuptargets, engineimages, nodes, replicas, settings, shards, snapshots, volumes]
        - {operations: [UPDATE], apiGroups: [""], resources: [persistentvolumeclaims]}
destroys:
- {kinds: [Volume.longhorn.io], what: the volume's data and snapshots on every node}
- kinds: [Backup.longhorn.io, BackupVolume.longhorn.io]
  when: [{field: "metadata.labels[longhorn.io/delete-custom-resource-only]", set: false}]
  what: the backups in the backup target
