apiVersion: extguard.dev/v1
kind: Pack
name: gatekeeper
sources:
- {from: open-policy-agent/gatekeeper, revision: 'dd8507eb'}
webhooks:
  # Gatekeeper writes only the caBundle, so an edit lasts until the next upgrade.
  programs:
  - by: &gatekeeper
      name: Gatekeeper
      labels: [{gatekeeper.sh/system: "yes", gatekeeper.sh/operation: webhook}]
    configurations: {names: [gatekeeper-validating-webhook-configuration]}
    settings:
      namespaceSelector: set the Helm value validatingWebhookExemptNamespacesLabels
      matchConditions: set the Helm value validatingWebhookMatchConditions
      objectSelector: set the Helm value validatingWebhookObjectSelector
      failurePolicy: set the Helm values validatingWebhookFailurePolicy and validatingWebhookCheckIgnoreFailurePolicy
      rules: set the Helm value validatingWebhookCustomRules
      timeoutSeconds: set the Helm value validatingWebhookTimeoutSeconds
  - by: *gatekeeper
    configurations: {names: [gatekeeper-mutating-webhook-configuration]}
    settings:
      namespaceSelector: set the Helm value mutatingWebhookExemptNamespacesLabels
      matchConditions: set the Helm value mutatingWebhookMatchConditions
      objectSelector: set the Helm value mutatingWebhookObjectSelector
      failurePolicy: set the Helm value mutatingWebhookFailurePolicy
      rules: set the Helm value mutatingWebhookCustomRules
      timeoutSeconds: set the Helm value mutatingWebhookTimeoutSeconds
