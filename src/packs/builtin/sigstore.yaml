apiVersion: extguard.dev/v1
kind: Pack
name: sigstore
sources:
- {from: sigstore/policy-controller, revision: 'f925c0c1'}
- {from: knative/pkg, revision: '521cb33b'}
webhooks:
  programs:
  - by: {name: Sigstore's policy controller, labels: [{app.kubernetes.io/name: policy-controller}]}
    configurations:
      names: [policy.sigstore.dev, defaulting.clusterimagepolicy.sigstore.dev, validating.clusterimagepolicy.sigstore.dev]
    rewrites: {when: atOnce, fields: [rules]}
    settings: {rules: label the namespace with webhooks.knative.dev/exclude}
    assumes:
    - type: mutating
      configuration: policy.sigstore.dev
      sets: &workloads
        rules:
        - {operations: [CREATE, UPDATE], apiGroups: [""], resources: [pods, pods/ephemeralcontainers]}
        - {operations: [CREATE, UPDATE], apiGroups: [apps], resources: [daemonsets, deployments, replicasets, statefulsets]}
        - {operations: [CREATE, UPDATE], apiGroups: [batch], resources: [cronjobs, jobs]}
        namespaceSelector: {matchExpressions: [{key: webhooks.knative.dev/exclude, operator: DoesNotExist}]}
    - {type: validating, configuration: policy.sigstore.dev, sets: *workloads}
