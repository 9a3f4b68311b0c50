apiVersion: extguard.dev/v1
kind: Pack
name: velero
deletion:
  finalizers:
  - names: [restores.velero.io/external-resources-finalizer]
    controller:
      name: Velero
      labels: [{app.kubernetes.io/name: velero, component: velero}]
    skips: the restore's files stay in object storage
    advice: Velero needs the backup's storage location for this. Check that it is available.
