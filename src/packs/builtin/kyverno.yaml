apiVersion: extguard.dev/v1
kind: Pack
name: kyverno
sources:
- {from: kyverno/kyverno, revision: '111e07bb'}
webhooks:
  programs:
  - by: &kyverno
      name: Kyverno
      workloads: [kyverno-admission-controller]
      labels: [{app.kubernetes.io/name: kyverno-admission-controller}]
    configurations:
      names:
      - kyverno-cel-exception-validating-webhook-cfg
      - kyverno-exception-validating-webhook-cfg
      - kyverno-global-context-validating-webhook-cfg
      - kyverno-policy-mutating-webhook-cfg
      - kyverno-policy-validating-webhook-cfg
      - kyverno-verify-mutating-webhook-cfg
    registers: true
    rewrites: {when: atOnce}
  - by:
      name: Kyverno's cleanup controller
      workloads: [kyverno-cleanup-controller]
      labels: [{app.kubernetes.io/name: kyverno-cleanup-controller}]
    configurations: {names: [kyverno-cleanup-validating-webhook-cfg, kyverno-ttl-validating-webhook-cfg]}
    registers: true
    rewrites: {when: atOnce}
  # These two follow the policies.
  - by: *kyverno
    configurations: {names: [kyverno-resource-mutating-webhook-cfg, kyverno-resource-validating-webhook-cfg]}
    registers: true
    rewrites: {when: atOnce}
    settings:
      namespaceSelector: exclude the namespace in the Helm value config.webhooks.namespaceSelector
      objectSelector: set the Helm value config.webhooks.objectSelector
      matchConditions: >-
        add the condition to the Helm value config.matchConditions (for a ClusterPolicy or Policy) or to the policy's
        own spec.matchConditions, or exclude the namespace in config.webhooks.namespaceSelector
      failurePolicy: set the policies' failurePolicy, or the Helm value features.forceFailurePolicyIgnore.enabled
      other: change the policies, from which it makes its webhooks
    when: [{field: spec.template.spec.containers.args, isNot: --forceFailurePolicyIgnore=true}]
    assumes:
    - type: validating
      configuration: &validating kyverno-resource-validating-webhook-cfg
      name: vpol.validate.kyverno.svc-fail
      service: &service {name: kyverno-svc, port: 443}
      sets: &defaults
        namespaceSelector:
          matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, "{namespace}"]}]
      configMap: &config {is: &map {names: [kyverno], labels: [{app.kubernetes.io/component: config}]}, keys: [webhooks]}
      forEach:
        kinds:
        - ValidatingPolicy.policies.kyverno.io
        - NamespacedValidatingPolicy.policies.kyverno.io
        - ImageValidatingPolicy.policies.kyverno.io
        - NamespacedImageValidatingPolicy.policies.kyverno.io
        when: &closed
        - {field: spec.failurePolicy, isNot: Ignore}
        - {field: spec.evaluation.admission.enabled, isNot: false}
        copies: &constraints
          rules: spec.matchConstraints.resourceRules
          namespaceSelector: spec.matchConstraints.namespaceSelector
          objectSelector: spec.matchConstraints.objectSelector
          matchConditions: spec.matchConditions
        ownNamespace: true
    - type: mutating
      configuration: &mutating kyverno-resource-mutating-webhook-cfg
      name: mpol.validate.kyverno.svc-fail
      service: *service
      sets: *defaults
      configMap: *config
      forEach:
        kinds: [MutatingPolicy.policies.kyverno.io, NamespacedMutatingPolicy.policies.kyverno.io]
        when: *closed
        copies: *constraints
        ownNamespace: true
    # The webhooks for a Policy are not limited to its namespace.
    - type: validating
      configuration: *validating
      name: validate.kyverno.svc-fail
      service: *service
      sets: *defaults
      configMap: &older {is: *map, keys: [webhooks, matchConditions]}
      forEach:
        kinds: &policies [ClusterPolicy.kyverno.io, Policy.kyverno.io]
        when: &admits
        - {field: spec.failurePolicy, isNot: Ignore}
        - {field: spec.webhookConfiguration.failurePolicy, isNot: Ignore}
        - {field: spec.admission, isNot: false}
        copies: &conditions {matchConditions: spec.webhookConfiguration.matchConditions}
        kindRules:
          at: spec.rules
          having: [validate, generate, verifyImages]
          matches: &matches [match.resources, match.any.resources, match.all.resources]
          operations: [CREATE, UPDATE, DELETE, CONNECT]
    - type: mutating
      configuration: *mutating
      name: mutate.kyverno.svc-fail
      service: *service
      sets: *defaults
      configMap: *older
      forEach:
        kinds: *policies
        when: *admits
        copies: *conditions
        kindRules: {at: spec.rules, having: [mutate, verifyImages], matches: *matches, operations: [CREATE, UPDATE]}
