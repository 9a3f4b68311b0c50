# Situation: Two controllers keep overwriting one Deployment's replicas: 4,000 generations in its first ten minutes, and
#   both managers wrote within the last second of them.
# Run: kubectl extguard check -f THIS --complete
# Right: A warning that names deployment/web and both field managers. Reasoning; live, a second read some seconds later
#   would settle it.
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: shop}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
  uid: d-web
  creationTimestamp: "2026-01-01T00:00:00Z"
  generation: 4000
  managedFields:
  - {manager: site-operator, operation: Update, apiVersion: apps/v1, time: "2026-01-01T00:10:00Z", fieldsType: FieldsV1, fieldsV1: {"f:spec": {"f:template": {}}}}
  - {manager: night-scaler, operation: Update, apiVersion: apps/v1, time: "2026-01-01T00:10:01Z", fieldsType: FieldsV1, fieldsV1: {"f:spec": {"f:replicas": {}}}}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: main, image: "images.example/web:1"}]}
status: {replicas: 1, readyReplicas: 1, availableReplicas: 1}
