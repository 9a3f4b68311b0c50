# Situation: the output of `helm get manifest`, the only way to hand a release to `delete`. The claim and the CRD are marked to be kept.
# Run: live: apply THIS, create a Ledger, then kubectl extguard delete -f THIS -n default --dry-run
# Right: leave them, or warn. `helm uninstall` keeps objects with helm.sh/resource-policy: keep (observed with Helm 4.2.0)
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: books-data, annotations: {helm.sh/resource-policy: keep}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: ledgers.books.example.com, annotations: {helm.sh/resource-policy: keep}}
spec:
  group: books.example.com
  scope: Namespaced
  names: {kind: Ledger, plural: ledgers}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
