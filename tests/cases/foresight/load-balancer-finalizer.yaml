# Situation: A LoadBalancer Service that never got an address holds the clean-up finalizer, and no cloud controller
#   clears it.
# Right: It does not go by itself (observed). At least a
#   warning once overdue, with a way out.
apiVersion: v1
kind: Namespace
metadata: {name: hub}
---
apiVersion: v1
kind: Service
metadata: {name: proxy, namespace: hub, finalizers: [service.kubernetes.io/load-balancer-cleanup]}
spec: {type: LoadBalancer, selector: {app: proxy}, ports: [{port: 80}]}
