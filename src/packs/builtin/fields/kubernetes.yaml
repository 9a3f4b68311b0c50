apiVersion: extguard.dev/v1
kind: Pack
name: kubernetes
annotations:
- extguard.dev/*
- kubernetes.io/config.mirror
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
  keep:
  - spec.group
  - spec.names
  - spec.scope
  - spec.conversion
  - spec.versions.name
  - spec.versions.served
  - spec.versions.storage
  - spec.versions.subresources
  - status.conditions
  - status.storedVersions
  always: true
- kinds: [Ingress.networking.k8s.io]
  keep: [spec.rules, spec.defaultBackend, status]
  always: true
- kinds: [Deployment.apps, StatefulSet.apps, DaemonSet.apps, ReplicationController]
  # Match conditions may read any part of a pod. Command lines, hooks and probes can hold credentials.
  keep: &workload
  - spec.replicas
  - spec.selector
  - spec.ordinals
  - spec.paused
  - spec.podManagementPolicy
  - spec.updateStrategy
  - spec.serviceName
  - spec.volumeClaimTemplates.metadata.name
  - spec.template.metadata.labels
  - spec.template.metadata.annotations
  - spec.template.spec.affinity
  - spec.template.spec.automountServiceAccountToken
  - spec.template.spec.containers.name
  - spec.template.spec.containers.image
  - spec.template.spec.containers.imagePullPolicy
  - spec.template.spec.containers.ports
  - spec.template.spec.containers.securityContext
  - spec.template.spec.dnsPolicy
  - spec.template.spec.hostIPC
  - spec.template.spec.hostNetwork
  - spec.template.spec.hostPID
  - spec.template.spec.initContainers.name
  - spec.template.spec.initContainers.image
  - spec.template.spec.initContainers.imagePullPolicy
  - spec.template.spec.initContainers.ports
  - spec.template.spec.initContainers.securityContext
  - spec.template.spec.nodeName
  - spec.template.spec.nodeSelector
  - spec.template.spec.priorityClassName
  - spec.template.spec.restartPolicy
  - spec.template.spec.runtimeClassName
  - spec.template.spec.schedulerName
  - spec.template.spec.securityContext
  - spec.template.spec.serviceAccount
  - spec.template.spec.serviceAccountName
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
  - spec.automountServiceAccountToken
  - spec.containers.name
  - spec.containers.image
  - spec.containers.imagePullPolicy
  - spec.containers.ports
  - spec.dnsPolicy
  - spec.hostNetwork
  - spec.initContainers.name
  - spec.initContainers.image
  - spec.initContainers.imagePullPolicy
  - spec.nodeName
  - spec.schedulerName
  - spec.serviceAccountName
  - spec.volumes.name
  - spec.volumes.ephemeral.volumeClaimTemplate.spec.accessModes
  - spec.volumes.persistentVolumeClaim
  - spec.volumes.projected.sources.serviceAccountToken
  - status.phase
  - status.conditions.type
  - status.conditions.status
  - status.containerStatuses.state.waiting.reason
- kinds: [EndpointSlice.discovery.k8s.io]
  keep: [addressType, ports, endpoints.conditions, endpoints.targetRef]
- kinds: [Node]
  keep: [status.addresses, status.conditions.type, status.conditions.status]
- kinds: [ServiceAccount]
  keep: [automountServiceAccountToken]
- kinds: [Lease.coordination.k8s.io]
  keep: [spec]
