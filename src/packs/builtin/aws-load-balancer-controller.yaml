apiVersion: extguard.dev/v1
kind: Pack
name: aws-load-balancer-controller
deletion:
  finalizers:
  - names:
    - service.k8s.aws/resources
    - ingress.k8s.aws/resources
    - group.ingress.k8s.aws/*
    - gateway.k8s.aws/alb
    - gateway.k8s.aws/nlb
    controller: &controller
      name: the AWS Load Balancer Controller
      labels: [{app.kubernetes.io/name: aws-load-balancer-controller}]
    skips: what was made for it in AWS, such as a load balancer, target groups and security groups, stays
  - names: [elbv2.k8s.aws/resources]
    controller: *controller
    skips: its targets stay registered in the target group in AWS
  - names: [aga.k8s.aws/resources]
    controller: *controller
    skips: the accelerator stays in AWS
  # The others keep a GatewayClass or a configuration while it is in use.
  - names: [gateway.k8s.aws/*]
    controller: *controller
