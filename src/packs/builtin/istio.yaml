apiVersion: extguard.dev/v1
kind: Pack
name: istio
sources:
- {from: istio/istio, revision: '86c9f01f'}
webhooks:
  # On the sidecar injector, istiod writes only the caBundle.
  programs:
  - by: {name: istiod, labels: [{app: istiod, istio: pilot}, {app: istiod, istio: istiod}]}
    configurations: {names: [istiod-default-validator, istio-validator-*]}
    rewrites: {when: atOnce, fields: [failurePolicy]}
    settings:
      # The Helm value base.validationFailurePolicy only says how the webhook starts out.
      failurePolicy: >-
        set VALIDATION_WEBHOOK_CONFIG_NAME to "" in istiod's environment, after which it no longer renews the caBundle
        either
    assumes:
    - {type: validating, configuration: istiod-default-validator, name: validation.istio.io, sets: {failurePolicy: Fail}}
    - type: validating
      configuration: istio-validator-istio-system
      name: rev.validation.istio.io
      sets: {failurePolicy: Fail}
