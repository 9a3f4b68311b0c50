apiVersion: extguard.dev/v1
kind: Pack
name: knative
deletion:
  finalizers:
  - names: [routes.serving.knative.dev]
    # The Deployment's name is just `controller`, which proves nothing.
    controller: &controller
      name: Knative Serving's controller
      labels: [{app.kubernetes.io/name: knative-serving, app.kubernetes.io/component: controller}]
    skips: its Revisions and Configurations stay marked as routed to
  - names: [domainmappings.serving.knative.dev]
    controller: *controller
    skips: a ClusterDomainClaim that was made for it stays
