apiVersion: extguard.dev/v1
kind: Pack
name: capsule
sources:
- {from: projectcapsule/capsule, revision: '65a4e19e'}
deletion:
  finalizers:
  - names: [controller.projectcapsule.dev/finalize, capsule.clastix.io/resources]
    controller: &capsule
      name: Capsule
      labels: [{app.kubernetes.io/name: capsule}]
webhooks:
  programs:
  - by: *capsule
    configurations: {names: [capsule-dynamic-webhook], labels: [{projectcapsule.dev/created-by: controller}]}
    registers: true
    rewrites: {when: atOnce}
    settings:
      other: change spec.admission of the CapsuleConfiguration, which the Helm values under webhooks.hooks write
    assumes:
    - type: mutating
      configuration: capsule-dynamic-webhook
      service: &service {name: capsule-webhook-service, port: 9443}
      forEach: {kinds: [CapsuleConfiguration.capsule.clastix.io], entries: spec.admission.mutating.webhooks}
    - type: validating
      configuration: capsule-dynamic-webhook
      service: *service
      forEach: {kinds: [CapsuleConfiguration.capsule.clastix.io], entries: spec.admission.validating.webhooks}
