apiVersion: extguard.dev/v1
kind: Pack
name: capsule
deletion:
  finalizers:
  - names: [controller.projectcapsule.dev/finalize, capsule.clastix.io/resources]
    controller:
      name: Capsule
      labels: [{app.kubernetes.io/name: capsule}]
