# Situation: fix has set a bucket's state to Succeeded and given up. Bucket and entry are long in deletion; the entry's twin in the seed (the same cluster) is not being deleted yet, as gardenlet is in back-off.
# Run: kubectl extguard check -f THIS --complete   (also: why backupentries.core.gardener.cloud/e -n garden-dev)
# Right: a finding on the entry, with its lastError and the advice to annotate gardener.cloud/operation=reconcile. Observed on v1.60.7.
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
    state: Succeeded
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
---
apiVersion: extensions.gardener.cloud/v1alpha1
kind: BackupEntry
metadata:
  name: e
  finalizers:
  - extensions.gardener.cloud/backupentry
  uid: u3
spec: {}
---
apiVersion: extensions.gardener.cloud/v1alpha1
kind: BackupBucket
metadata:
  name: b
  finalizers:
  - extensions.gardener.cloud/backupbucket
  uid: u4
spec: {}
