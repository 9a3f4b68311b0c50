# Situation: A hook is merely slow. From v1.10 Cluster API gives its timeout the cause "http request timeout expired", which Go 1.23 and later print.
# Run: kubectl extguard check -f THIS
# Right: A warning, as with "context deadline exceeded" (internal/runtime/client/client.go:623; the wording is inferred from source).
{apiVersion: v1, kind: Namespace, metadata: {name: fleet}}
---
apiVersion: runtime.cluster.x-k8s.io/v1beta2
kind: ExtensionConfig
metadata: {name: backup, uid: e1}
spec: {clientConfig: {url: "https://127.0.0.1:9443"}}
status:
  handlers: [{name: save.backup, requestHook: {apiVersion: hooks.runtime.cluster.x-k8s.io/v1alpha1, hook: BeforeClusterUpgrade}, failurePolicy: Fail}]
  conditions: [{type: Discovered, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}]
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: edge, namespace: fleet, uid: c1}
spec: {topology: {classRef: {name: small}}}
status:
  conditions:
  - type: TopologyReconciled
    status: "False"
    reason: ReconcileFailed
    lastTransitionTime: "2026-01-02T00:00:00Z"
    message: 'failed to call extension handler "save.backup": http call failed: Post "https://127.0.0.1:9443/hooks.runtime.cluster.x-k8s.io/v1alpha1/beforeclusterupgrade/save?timeout=10s": http request timeout expired'
