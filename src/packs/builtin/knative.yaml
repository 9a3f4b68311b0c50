apiVersion: extguard.dev/v1
kind: Pack
name: knative
sources:
- {from: knative/serving, revision: '98e5ef90'}
- {from: knative/pkg, revision: '521cb33b'}
deletion:
  finalizers:
  - names: [routes.serving.knative.dev]
    # The Deployment's name is just `controller`, which proves nothing.
    controller: &controller
      name: Knative Serving's controller
      labels: [{app.kubernetes.io/name: knative-serving, app.kubernetes.io/component: controller}]
    skips: its Revisions and Configurations stay marked as routed to
  - names: [domainmappings.serving.knative.dev]
    controller: *controller
    skips: a ClusterDomainClaim that was made for it stays
webhooks:
  programs:
  - by:
      name: Knative Serving's webhook
      labels: [{app.kubernetes.io/name: knative-serving, app.kubernetes.io/component: webhook}]
    configurations:
      names: [config.webhook.serving.knative.dev, webhook.serving.knative.dev, validation.webhook.serving.knative.dev]
    rewrites: &rules {when: atOnce, fields: [rules]}
    assumes:
    - type: validating
      configuration: config.webhook.serving.knative.dev
      sets: {rules: [{operations: [CREATE, UPDATE], apiGroups: [""], resources: [configmaps/*]}]}
  - by:
      name: Knative Eventing's webhook
      labels: [{app.kubernetes.io/name: knative-eventing, app.kubernetes.io/component: eventing-webhook}]
    configurations:
      names:
      - config.webhook.eventing.knative.dev
      - webhook.eventing.knative.dev
      - validation.webhook.eventing.knative.dev
      - sinkbindings.webhook.sources.knative.dev
    rewrites: *rules
