apiVersion: extguard.dev/v1
kind: Pack
name: cert-manager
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
