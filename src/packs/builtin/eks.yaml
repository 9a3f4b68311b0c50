apiVersion: extguard.dev/v1
kind: Pack
name: eks
deletion:
  finalizers:
  - names: [service.eks.amazonaws.com/*, ingress.eks.amazonaws.com/*, group.ingress.eks.amazonaws.com/*]
    controller: {name: the load balancer controller of EKS Auto Mode, external: true}
    skips: the load balancer stays in AWS
    advice: It runs in the control plane, and reports in the object's Events.
