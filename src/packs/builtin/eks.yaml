apiVersion: extguard.dev/v1
kind: Pack
name: eks
sources:
- {from: aws/amazon-network-policy-controller-k8s, revision: 'ecc7e6a7'}
- {from: aws/amazon-vpc-resource-controller-k8s, revision: 'b8d42511'}
deletion:
  finalizers:
  - names: [service.eks.amazonaws.com/*, ingress.eks.amazonaws.com/*, group.ingress.eks.amazonaws.com/*]
    controller: {name: the load balancer controller of EKS Auto Mode, external: true}
    skips: the load balancer stays in AWS
    advice: It runs in the control plane, and reports in the object's Events.
  - names: [networking.k8s.aws/resources, networking.k8s.aws/anp-resources, networking.k8s.aws/cnp-resources]
    controller: {name: the network policy controller of EKS, external: true}
  - names: [networking.k8s.aws/resource-cleanup]
    controller: {name: the VPC resource controller of EKS, external: true}
    skips: network interfaces that the node left behind may stay in AWS
destroys:
- kinds: [Service, Ingress.networking.k8s.io]
  finalizers: [service.eks.amazonaws.com/*, ingress.eks.amazonaws.com/*]
  what: the load balancer in AWS and its DNS name
