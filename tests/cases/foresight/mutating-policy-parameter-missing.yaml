# Situation: A MutatingAdmissionPolicy binding lacks its parameter. The kind is GA in 1.36; 1.34 needs --feature-gates=MutatingAdmissionPolicy=true --runtime-config=admissionregistration.k8s.io/v1beta1=true.
# Run: live: apply, delete the pod, then kubectl extguard check; kubectl extguard coldstart
# Right: policy-parameter-missing, and deployment/web stays down. Observed: "no params found for policy binding", 0/1 ready.
{apiVersion: v1, kind: Namespace, metadata: {name: mapped}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: mapped}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: images.example/web:1}]}}
---
# stage
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: add-team}
spec:
  failurePolicy: Fail
  reinvocationPolicy: Never
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: mapped}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  mutations:
  - patchType: ApplyConfiguration
    applyConfiguration: {expression: 'Object{metadata: Object.metadata{labels: {"team": params.data.team}}}'}
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: add-team}
spec: {policyName: add-team, paramRef: {name: teams, namespace: mapped, parameterNotFoundAction: Deny}}
