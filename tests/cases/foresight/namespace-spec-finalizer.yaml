# Situation: A namespace has a foreign entry in spec.finalizers.
# Right: It stays Terminating, held by tenancy.example.com/release alone, with no true condition (observed on 1.34.3).
{apiVersion: v1, kind: Namespace, metadata: {name: tenant}, spec: {finalizers: [tenancy.example.com/release]}}
