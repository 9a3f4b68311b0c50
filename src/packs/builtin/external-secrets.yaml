apiVersion: extguard.dev/v1
kind: Pack
name: external-secrets
sources:
- {from: external-secrets/external-secrets, revision: 'cc5bfbc2'}
deletion:
  finalizers:
  - names: [externalsecrets.external-secrets.io/externalsecret-cleanup]
    controller: &controller
      name: the External Secrets Operator
      labels: [{app.kubernetes.io/name: external-secrets}]
    skips: a Secret that its deletion policy would remove may stay
  # A ClusterExternalSecret has one of these, and puts another on each namespace that it serves.
  - names: [externalsecrets.external-secrets.io/*]
    controller: *controller
  - names: [pushsecret.externalsecrets.io/finalizer]
    controller: *controller
    skips: the secrets that it pushed stay at the provider
  - names: [secretstore.externalsecrets.io/finalizer]
    controller: *controller
    skips: PushSecrets that use the store can no longer delete what they pushed
    advice: "A store waits for the PushSecrets that use it and have deletionPolicy: Delete."
  - names: [generatorstate.externalsecrets.io/finalizer]
    controller: *controller
    skips: what the generator made, such as a credential, is not cleaned up
webhooks:
  programs:
  - by:
      name: the certificate controller of External Secrets
      labels: [{app.kubernetes.io/name: external-secrets-cert-controller}]
    configurations: {labels: [{external-secrets.io/component: webhook}]}
    servedByOthers: true
    rewrites: {when: atOnce, fields: [clientConfig]}
    settings: {failurePolicy: set the Helm value webhook.failurePolicy}
destroys:
- kinds: [PushSecret.external-secrets.io]
  when: [{field: spec.deletionPolicy, is: Delete}]
  what: the secrets that were pushed to the provider
