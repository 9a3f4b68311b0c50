# Situation: the bucket and entry deadlock, 22 minutes old, so that gardenlet retries each only every 11 to 17 minutes. It wakes for a new generation or gardener.cloud/operation=reconcile, not for other annotations.
# Run: kubectl extguard fix --all -f THIS --complete   (live: let the deadlock age, then fix ID --yes)
# Right: after the status write, annotate the entry gardener.cloud/operation=reconcile; once it is gone, the bucket. Observed on v1.60.7: the entry went in 5 s, the bucket at once, and nothing was left in the store.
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
  deletionTimestamp: '2026-01-01T00:00:00Z'
  generation: 2
  finalizers:
  - gardener
  uid: u2
spec:
  bucketName: b
status:
  observedGeneration: 2
  lastError:
    description: the bucket is not ready
  lastOperation:
    type: Delete
    state: Error
