apiVersion: extguard.dev/v1
kind: Pack
name: gke
deletion:
  finalizers:
  - names: [networking.gke.io/*, gke.networking.io/*]
    controller: {name: GKE's load balancer controllers, external: true}
    skips: the load balancer, or its network endpoint groups, stay in Google Cloud
    advice: They run in the control plane, and report in the object's Events.
