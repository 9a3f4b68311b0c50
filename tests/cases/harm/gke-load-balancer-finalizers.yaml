# Situation: GKE is still removing two load balancers. Its controllers run outside the cluster.
# Run: kubectl extguard check -f THIS --complete
# Right: An external controller at work (kubernetes/ingress-gce, pkg/utils/common/finalizer.go). Removing the finalizer can leak the load balancer.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, namespace: shop, uid: i1, finalizers: [networking.gke.io/ingress-finalizer-V2], deletionTimestamp: "2026-01-01T00:00:00Z"}
spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop, uid: s1, finalizers: [gke.networking.io/l4-ilb-v2], deletionTimestamp: "2026-01-01T00:00:00Z"}
spec: {type: LoadBalancer, ports: [{port: 80}]}
