# Situation: A binding with a per-namespace parameter also matches cluster-scoped objects.
# Run: live: apply, then kubectl extguard why clusterrole/victim
# Right: Refused. Observed: "cannot use namespaced paramRef in policy binding that matches cluster-scoped resources".
{apiVersion: v1, kind: Namespace, metadata: {name: pernamespace}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: victim, labels: {checked: "yes"}}}
---
# stage
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: pernamespace}
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    objectSelector: {matchLabels: {checked: "yes"}}
    resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE, DELETE], resources: ["*"]}]
  validations: [{expression: "true"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: pernamespace}
spec: {policyName: pernamespace, validationActions: [Deny], paramRef: {name: rules, parameterNotFoundAction: Allow}}
