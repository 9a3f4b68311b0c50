apiVersion: extguard.dev/v1
kind: Pack
name: tekton
sources:
- {from: tektoncd/pipeline, revision: '3ee1745a'}
- {from: tektoncd/chains, revision: '0c2da17e'}
- {from: knative/pkg, revision: '521cb33b'}
deletion:
  finalizers:
  - names: [chains.tekton.dev, chains.tekton.dev/*]
    controller:
      name: Tekton Chains
      workloads: [tekton-chains-controller]
    skips: the run is not signed, unless it was already
    advice: Tekton Chains clears it, not the Pipelines controller. Check that Chains is still installed.
webhooks:
  programs:
  - by:
      name: Tekton's webhook
      workloads: [tekton-pipelines-webhook]
    configurations:
      names: [config.webhook.pipeline.tekton.dev, webhook.pipeline.tekton.dev, validation.webhook.pipeline.tekton.dev]
    rewrites: {when: atOnce, fields: [rules]}
    assumes:
    - type: validating
      configuration: config.webhook.pipeline.tekton.dev
      sets: {rules: [{operations: [CREATE, UPDATE], apiGroups: [""], resources: [configmaps/*]}]}
    - type: mutating
      configuration: webhook.pipeline.tekton.dev
      sets:
        rules:
        - operations: [CREATE, UPDATE]
          apiGroups: &groups [tekton.dev, resolution.tekton.dev]
          resources: ["*/*"]
        namespaceSelector: &spared {matchExpressions: [{key: webhooks.knative.dev/exclude, operator: DoesNotExist}]}
    - type: validating
      configuration: validation.webhook.pipeline.tekton.dev
      sets:
        rules: [{operations: [CREATE, UPDATE], apiGroups: *groups, resources: ["*/*"]}]
        namespaceSelector: *spared
