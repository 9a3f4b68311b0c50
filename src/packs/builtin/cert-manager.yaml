apiVersion: extguard.dev/v1
kind: Pack
name: cert-manager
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
