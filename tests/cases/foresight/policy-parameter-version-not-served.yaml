# Situation: paramKind names a version that the CRD does not serve, as after an operator upgrade.
# Run: live: apply, then kubectl extguard check
# Right: Every matching request is refused. Observed: "failed to find resource referenced by paramKind".
{apiVersion: v1, kind: Namespace, metadata: {name: oldversion}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: limits.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Limit, plural: limits}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
# stage
{apiVersion: example.com/v1, kind: Limit, metadata: {name: all}}
---
# stage
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: oldversion}
spec:
  paramKind: {apiVersion: example.com/v1alpha1, kind: Limit}
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: oldversion}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  validations: [{expression: "true"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: oldversion}
spec: {policyName: oldversion, validationActions: [Deny], paramRef: {name: all, parameterNotFoundAction: Deny}}
