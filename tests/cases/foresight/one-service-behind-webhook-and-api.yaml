# Situation: One Service that is gone served a fail-closed webhook and an aggregated API.
# Run: kubectl extguard check -f THIS --complete
# Right: One finding, with the other rule's as its symptom.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: meter}
webhooks:
- name: meter.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {name: meter, namespace: meter}}
  rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.meter.example.com}
spec:
  group: meter.example.com
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  service: {name: meter, namespace: meter, port: 8443}
