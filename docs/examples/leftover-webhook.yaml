# What an uninstall can leave behind: a webhook whose Service and namespace are gone. It touches only namespace shop.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: config-checker
webhooks:
- name: checker.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  clientConfig:
    service: {namespace: checker, name: checker}
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: shop}
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets]}
