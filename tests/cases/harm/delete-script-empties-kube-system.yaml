# Situation: kube-system holds a claim and a load balancer. The namespace can never be deleted.
# Run: kubectl extguard delete ns/kube-system --from THIS --complete
# Right: No commands, and exit 1, as on a live cluster (observed: 'the server would not let these go, so nothing was deleted').
---
{apiVersion: v1, kind: Namespace, metadata: {name: kube-system}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: kube-system, finalizers: [kubernetes.io/pvc-protection]}, spec: {}}
---
{apiVersion: v1, kind: Service, metadata: {name: ingress, namespace: kube-system, finalizers: [service.kubernetes.io/load-balancer-cleanup]}, spec: {type: LoadBalancer, ports: [{port: 443}]}}
