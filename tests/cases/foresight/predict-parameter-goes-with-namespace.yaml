# Situation: A policy guards UPDATE of Services, and its parameter lies in the guarded namespace, beside a Service with
#   a finalizer. Nothing is being deleted yet.
# Run: kubectl extguard why ns/edge -f THIS --complete
# Right: unknown or stuck, naming the binding: the parameter goes with the namespace, and then no finalizer can be
#   removed. Observed on the lab with a claim: `why` said free, and the namespace then hung.
{apiVersion: v1, kind: Namespace, metadata: {name: edge}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: edge}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: ports, namespace: edge}, data: {max: "4"}}
---
apiVersion: v1
kind: Service
metadata: {name: front, namespace: edge, uid: s, finalizers: [service.kubernetes.io/load-balancer-cleanup]}
spec: {type: LoadBalancer, ports: [{port: 443}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: ports}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [services, services/status]}]}
  validations: [{expression: "size(object.spec.ports) <= int(params.data.max)"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: ports}
spec:
  policyName: ports
  validationActions: [Deny]
  paramRef: {name: ports, parameterNotFoundAction: Deny}
  matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: edge}}}
