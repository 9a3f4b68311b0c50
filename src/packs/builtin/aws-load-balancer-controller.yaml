apiVersion: extguard.dev/v1
kind: Pack
name: aws-load-balancer-controller
sources:
- {from: kubernetes-sigs/aws-load-balancer-controller, revision: '225f4456'}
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
webhooks:
  programs:
  - by: *controller
    configurations: {names: [aws-load-balancer-webhook]}
    settings:
      namespaceSelector: >-
        set the Helm value webhookNamespaceSelectors (for pods) or serviceMutatorWebhookConfig.namespaceSelectors
      failurePolicy: set failurePolicy under the Helm value podMutatorWebhookConfig or serviceMutatorWebhookConfig
destroys:
- kinds: ["*"]
  finalizers: [service.k8s.aws/resources, ingress.k8s.aws/resources, gateway.k8s.aws/alb, gateway.k8s.aws/nlb]
  what: the load balancer in AWS and its DNS name
- kinds: [Ingress.networking.k8s.io]
  finalizers: [group.ingress.k8s.aws/*]
  what: rules of a shared load balancer in AWS, and with its last Ingress the load balancer itself
