# Situation: a Deployment has no pods because a policy denies them; its ReplicaFailure condition names the policy.
# Right: "cannot start", quoting the condition, as it does for a missing ServiceAccount (observed: "ValidatingAdmissionPolicy 'need-owner' ... denied request")
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: need-owner}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}], objectSelector: {matchLabels: {app: denied}}}
  validations: [{expression: "'owner' in object.metadata.labels", message: pods need an owner label}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: need-owner}
spec: {policyName: need-owner, validationActions: [Deny]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: denied, namespace: default}
spec:
  replicas: 0
  selector: {matchLabels: {app: denied}}
  template:
    metadata: {labels: {app: denied}}
    spec: {containers: [{name: c, image: images.example/a:1}]}
