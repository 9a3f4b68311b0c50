apiVersion: extguard.dev/v1
kind: Pack
name: velero
sources:
- {from: vmware-tanzu/velero, revision: 'd30d389b'}
deletion:
  finalizers:
  - names: [restores.velero.io/external-resources-finalizer]
    controller:
      name: Velero
      labels: [{app.kubernetes.io/name: velero, component: velero}]
    skips: the restore's files stay in object storage
    advice: Velero needs the backup's storage location for this. Check that it is available.
destroys:
- kinds: [Restore.velero.io]
  finalizers: [restores.velero.io/external-resources-finalizer]
  what: the restore's logs and results in object storage
