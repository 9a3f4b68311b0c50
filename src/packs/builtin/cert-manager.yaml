apiVersion: extguard.dev/v1
kind: Pack
name: cert-manager
sources:
- {from: cert-manager/cert-manager, revision: '2d0d7f7f'}
deletion:
  finalizers:
  - names: [acme.cert-manager.io/finalizer, finalizer.acme.cert-manager.io]
    controller:
      name: cert-manager's controller
      labels: [{app.kubernetes.io/name: cert-manager, app.kubernetes.io/component: controller}]
    skips: what was set up to answer the challenge, such as a DNS record, may stay
annotations: &injections [cert-manager.io/inject-ca-from, cert-manager.io/inject-ca-from-secret]
startup:
  caInjectionAnnotations: *injections
  caInjectors:
  - name: &injector cert-manager's cainjector
    annotation: cert-manager.io/inject-ca-from
    source: Certificate.cert-manager.io
    workloads: &workloads [cert-manager-cainjector]
    podLabels: &labels [{app.kubernetes.io/name: cainjector}, {app: cainjector}]
  - name: *injector
    annotation: cert-manager.io/inject-ca-from-secret
    source: Secret
    workloads: *workloads
    podLabels: *labels
webhooks:
  programs:
  - by: {name: cert-manager's webhook, workloads: [cert-manager-webhook]}
    configurations: {names: [cert-manager-webhook]}
    settings:
      namespaceSelector: >-
        set namespaceSelector under the Helm values webhook.validatingWebhookConfiguration and
        webhook.mutatingWebhookConfiguration
      timeoutSeconds: set the Helm value webhook.timeoutSeconds
