apiVersion: extguard.dev/v1
kind: Pack
name: gke
sources:
- {from: kubernetes/ingress-gce, revision: 'acbcf5d6'}
destroys:
- kinds: [Ingress.networking.k8s.io]
  finalizers: [networking.gke.io/ingress-finalizer*]
  what: the load balancer in Google Cloud
deletion:
  finalizers:
  - names: [networking.gke.io/*, gke.networking.io/*, multiproject.networking.gke.io/*]
    controller: {name: GKE's load balancer controllers, external: true}
    skips: the load balancer, or its network endpoint groups, stay in Google Cloud
    advice: They run in the control plane, and report in the object's Events.
