# Situation: revision 8 is deployed, 9 failed, and the upgrade to 10 was killed. The Secrets' data is left out.
# Run: kubectl extguard check -f THIS
# Right: error installer-stuck, with the rollback to revision 8.
apiVersion: v1
kind: Secret
metadata:
  name: sh.helm.release.v1.web.v8
  namespace: shop
  creationTimestamp: "2026-11-01T00:00:00Z"
  labels: {owner: helm, name: web, version: "8", status: deployed}
---
apiVersion: v1
kind: Secret
metadata:
  name: sh.helm.release.v1.web.v9
  namespace: shop
  creationTimestamp: "2026-11-02T00:00:00Z"
  labels: {owner: helm, name: web, version: "9", status: failed}
---
apiVersion: v1
kind: Secret
metadata:
  name: sh.helm.release.v1.web.v10
  namespace: shop
  creationTimestamp: "2026-12-01T00:00:00Z"
  labels: {owner: helm, name: web, version: "10", status: pending-upgrade}
