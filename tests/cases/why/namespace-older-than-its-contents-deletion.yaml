# Situation: A namespace has been Terminating for minutes behind a leftover webhook, which was removed a second ago.
#   A finalizer with no controller remains.
# Right: `check` names the namespace for as long as it is Terminating.
{apiVersion: v1, kind: Namespace, metadata: {name: late, uid: late, deletionTimestamp: "2026-12-26T11:50:00Z"}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: held, namespace: late, uid: held, deletionTimestamp: "2026-12-26T11:59:59Z", finalizers: [example.com/hold]}
