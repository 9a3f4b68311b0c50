# Situation: up to Gardener v1.60 a bucket's DELETE is accepted. This bucket is being deleted and its entry lives.
# Run: kubectl extguard check -f THIS --complete
# Right: a warning that deleting the entry closes the deadlock and will need fix; "why" on the entry knows this. Observed on v1.60.7.
apiVersion: v1
kind: Namespace
metadata:
  name: garden-dev
  uid: u0
---
apiVersion: core.gardener.cloud/v1beta1
kind: BackupBucket
metadata:
  name: b
  deletionTimestamp: '2026-01-01T00:00:00Z'
  generation: 2
  finalizers:
  - gardener
  uid: u1
spec: {}
status:
  observedGeneration: 2
  lastOperation:
    type: Delete
    state: Processing
---
apiVersion: core.gardener.cloud/v1beta1
kind: BackupEntry
metadata:
  name: e
  namespace: garden-dev
  generation: 1
  finalizers:
  - gardener
  uid: u2
spec:
  bucketName: b
status:
  observedGeneration: 1
  lastOperation:
    type: Create
    state: Succeeded
