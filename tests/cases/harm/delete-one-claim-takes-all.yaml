# Situation: One replica's claim is to be deleted. The StatefulSet deletes its claims when it goes, and owns a Secret.
# Run: live: apply THIS; kubectl -n shop create secret generic backup-key, with an ownerReference to the StatefulSet; kubectl extguard -n shop delete pvc/data-db-4 --include-dependents --yes (the flag is what its refusal advises)
# Right: Only pod db-4 uses that claim. Other claims should never come in as riders of a dependent, and all that goes should be shown.
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: shop}
spec:
  replicas: 5
  serviceName: db
  podManagementPolicy: Parallel
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: c, image: x, volumeMounts: [{name: data, mountPath: /d}]}]}}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
