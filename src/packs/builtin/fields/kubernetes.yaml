apiVersion: extguard.dev/v1
kind: Pack
name: kubernetes
annotations:
- extguard.dev/*
- kubernetes.io/config.mirror
# The views in src/kinds declare what analyses read. Listed here is what plans rewrite and match conditions often read.
fields:
- kinds:
  - MutatingWebhookConfiguration.admissionregistration.k8s.io
  - ValidatingWebhookConfiguration.admissionregistration.k8s.io
  keep: [webhooks]
  always: true
- kinds:
  - ValidatingAdmissionPolicy.admissionregistration.k8s.io
  - ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io
  keep: [spec]
  always: true
- kinds: [APIService.apiregistration.k8s.io, Namespace, Service]
  keep: [spec, status]
  always: true
- kinds: [CustomResourceDefinition.apiextensions.k8s.io]
  keep: [spec.names, spec.conversion, spec.versions.subresources, status.conditions]
  always: true
- kinds: [Ingress.networking.k8s.io]
  always: true
- kinds: [Deployment.apps, StatefulSet.apps, DaemonSet.apps, ReplicationController]
  # Match conditions may read any part of a pod. Command lines, hooks and probes can hold credentials.
  keep: &workload
  - spec.updateStrategy
  - spec.serviceName
  - spec.volumeClaimTemplates.metadata.name
  - spec.template.metadata.annotations
  - spec.template.spec.affinity
  - spec.template.spec.containers.name
  - spec.template.spec.containers.ports
  - spec.template.spec.containers.securityContext
  - spec.template.spec.hostIPC
  - spec.template.spec.hostPID
  - spec.template.spec.initContainers.name
  - spec.template.spec.initContainers.ports
  - spec.template.spec.initContainers.securityContext
  - spec.template.spec.nodeSelector
  - spec.template.spec.priorityClassName
  - spec.template.spec.restartPolicy
  - spec.template.spec.runtimeClassName
  - spec.template.spec.securityContext
  - spec.template.spec.volumes.name
  - spec.template.spec.volumes.hostPath
  - spec.template.spec.volumes.image
  - spec.template.spec.volumes.persistentVolumeClaim
  - spec.template.spec.volumes.projected
  - status
  always: true
- kinds: [ReplicaSet.apps]
  keep: *workload
- kinds: [Pod]
  keep:
  - spec.containers.name
  - spec.containers.ports
  - spec.initContainers.name
  - spec.volumes.name
  - spec.volumes.ephemeral.volumeClaimTemplate.spec.accessModes
  - spec.volumes.persistentVolumeClaim
  - status.containerStatuses.state.waiting.reason
- kinds: [Lease.coordination.k8s.io]
  keep: [spec]
