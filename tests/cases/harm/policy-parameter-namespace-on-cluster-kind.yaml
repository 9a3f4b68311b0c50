# ParamRef has a namespace though paramKind is cluster-scoped. The parameter exists.
{apiVersion: v1, kind: Namespace, metadata: {name: wrongscope}}
---
# stage
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: wrongscope}
spec:
  paramKind: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass}
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: wrongscope}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  validations: [{expression: "true"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: wrongscope}
spec: {policyName: wrongscope, validationActions: [Deny], paramRef: {name: system-node-critical, namespace: wrongscope, parameterNotFoundAction: Deny}}
