apiVersion: extguard.dev/v1
kind: Pack
name: linkerd
sources:
- {from: linkerd/linkerd2, revision: 'b24cd405'}
webhooks:
  # Nothing rewrites these, so an edit lasts until the next upgrade.
  programs:
  - by: {name: Linkerd's proxy injector, labels: [{linkerd.io/control-plane-component: proxy-injector}]}
    configurations: {names: [linkerd-proxy-injector-webhook-config]}
    settings:
      namespaceSelector: set the Helm value proxyInjector.namespaceSelector
      objectSelector: set the Helm value proxyInjector.objectSelector
      failurePolicy: &policy set the Helm value webhookFailurePolicy
      timeoutSeconds: set the Helm value proxyInjector.timeoutSeconds
  - by: &destination {name: Linkerd's destination controller, labels: [{linkerd.io/control-plane-component: destination}]}
    configurations: {names: [linkerd-sp-validator-webhook-config]}
    settings: {namespaceSelector: set the Helm value profileValidator.namespaceSelector, failurePolicy: *policy}
  - by: *destination
    configurations: {names: [linkerd-policy-validator-webhook-config]}
    settings: {namespaceSelector: set the Helm value policyValidator.namespaceSelector, failurePolicy: *policy}
  - by: {name: Linkerd's tap injector, labels: [{linkerd.io/extension: viz, component: tap-injector}]}
    configurations: {names: [linkerd-tap-injector-webhook-config]}
    settings:
      namespaceSelector: set the Helm value tapInjector.namespaceSelector
      objectSelector: set the Helm value tapInjector.objectSelector
      failurePolicy: set the Helm value tapInjector.failurePolicy
