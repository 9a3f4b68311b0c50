apiVersion: extguard.dev/v1
kind: Pack
name: cert-manager
annotations: &injections [cert-manager.io/inject-ca-from, cert-manager.io/inject-ca-from-secret]
startup:
  caInjectionAnnotations: *injections
