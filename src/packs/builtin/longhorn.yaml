apiVersion: extguard.dev/v1
kind: Pack
name: longhorn
deletion:
  finalizers:
  - names: [longhorn.io]
    controller:
      name: Longhorn's manager
      labels: [{app: longhorn-manager}]
    skips: what Longhorn keeps for it, such as replica data on a node or a backup in the backup target, may stay
