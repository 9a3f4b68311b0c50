# Situation: the webhook configuration was written by the field manager "Kyverno". Kyverno has sent the user agent Kyverno/VERSION since November 2024, and it overwrites every edit of its webhooks.
# Run: kubectl extguard check -f THIS -o json | jq '.findings[].fixes[].sideEffects'
# Right: fixes that edit the configuration say that Kyverno puts it back, as they do when the manager is spelt "kyverno" (both seen on a live server). Better, they name Kyverno's own setting.
apiVersion: apps/v1
kind: Deployment
metadata: {name: gate, namespace: gate}
spec:
  selector: {matchLabels: {app: gate}}
  template:
    metadata: {labels: {app: gate}}
    spec: {containers: [{name: main, image: registry.example.com/gate}]}
---
apiVersion: v1
kind: Service
metadata: {name: gate, namespace: gate}
spec: {selector: {app: gate}, ports: [{port: 443}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: gate
  labels: {webhook.kyverno.io/managed-by: kyverno}
  managedFields: [{manager: Kyverno, operation: Update, apiVersion: admissionregistration.k8s.io/v1, fieldsType: FieldsV1, fieldsV1: {"f:webhooks": {}}}]
webhooks:
- name: gate.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  clientConfig: {service: {name: gate, namespace: gate}}
  rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]
