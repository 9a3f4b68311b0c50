# What every snapshot of format 1 holds of Kubernetes' own kinds. Every other field may read "<omitted>".
APIService: [spec, status]
ClusterRole: [rules, aggregationRule]
ClusterRoleBinding: [roleRef, subjects]
CustomResourceDefinition:
  [spec.group, spec.names, spec.scope, spec.conversion, spec.versions.name, spec.versions.served, spec.versions.storage,
   spec.versions.subresources, status.conditions, status.storedVersions]
EndpointSlice: [addressType, ports, endpoints.conditions, endpoints.targetRef]
Ingress: [spec.rules, spec.defaultBackend, status]
Lease: [spec]
MutatingWebhookConfiguration: [webhooks]
Namespace: [spec, status]
Node: [status.addresses, status.conditions.type, status.conditions.status]
PersistentVolumeClaim: [spec.volumeName]
Role: [rules, aggregationRule]
RoleBinding: [roleRef, subjects]
Service: [spec, status]
ServiceAccount: [automountServiceAccountToken]
ValidatingAdmissionPolicy: [spec]
ValidatingAdmissionPolicyBinding: [spec]
ValidatingWebhookConfiguration: [webhooks]
Pod:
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
Deployment: &workload
- spec.replicas
- spec.selector
- spec.ordinals
- spec.paused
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
DaemonSet: *workload
ReplicaSet: *workload
ReplicationController: *workload
StatefulSet: *workload
