# A dump of a cluster with many kinds of trouble, so that many kinds of message are printed.
apiVersion: v1
kind: Namespace
metadata: {name: shop, uid: n1, labels: {gardener.cloud/role: store}}
---
apiVersion: v1
kind: Namespace
metadata: {name: retired, uid: n2, deletionTimestamp: "2020-01-01T00:00:00Z"}
spec: {finalizers: [kubernetes]}
status:
  phase: Terminating
  conditions:
  - {type: NamespaceDeletionDiscoveryFailure, status: "True", reason: DiscoveryFailed, message: stale discovery}
  - {type: NamespaceFinalizersRemaining, status: "True", reason: SomeFinalizersRemain, message: some remain}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: held
  namespace: retired
  uid: c1
  deletionTimestamp: "2020-01-01T00:00:00Z"
  finalizers: [example.com/clean-up]
  managedFields:
  - {manager: janitor, fieldsV1: {"f:metadata": {"f:finalizers": {'v:"example.com/clean-up"': {}}}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: files
  namespace: shop
  uid: v1
  deletionTimestamp: "2020-01-01T00:00:00Z"
  finalizers: [kubernetes.io/pvc-protection]
---
apiVersion: v1
kind: Pod
metadata: {name: reader, namespace: shop, uid: p1}
spec:
  nodeName: worker
  containers: [{name: main, image: images.example/reader}]
  volumes: [{name: files, persistentVolumeClaim: {claimName: files}}]
status: {phase: Running}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
  uid: d1
  labels:
    app.kubernetes.io/managed-by: Helm
    olm.operatorframework.io/owner-kind: ClusterExtension
    olm.operatorframework.io/owner-name: storefront
  annotations: {meta.helm.sh/release-name: web, meta.helm.sh/release-namespace: shop}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: main, image: images.example/web}]}
status:
  conditions:
  - {type: ReplicaFailure, status: "True", reason: FailedCreate, message: 'failed calling webhook "gate.example.com": refused'}
---
apiVersion: v1
kind: Secret
type: helm.sh/release.v1
metadata:
  name: sh.helm.release.v1.web.v1
  namespace: shop
  uid: s1
  labels: {owner: helm, name: web, version: "1", status: deployed}
---
apiVersion: olm.operatorframework.io/v1
kind: ClusterExtension
metadata: {name: storefront, uid: e1}
spec: {namespace: shop}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: gate
  uid: w1
  labels: {app.kubernetes.io/managed-by: Helm}
  annotations: {meta.helm.sh/release-name: web, meta.helm.sh/release-namespace: shop}
webhooks:
- name: gate.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  clientConfig: {service: {name: gate, namespace: shop}}
  namespaceSelector: {matchLabels: {gardener.cloud/role: store}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods, configmaps]}]
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.meter.example.com, uid: a1}
spec:
  group: meter.example.com
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 100
  service: {name: meter, namespace: shop}
status:
  conditions: [{type: Available, status: "False", reason: ServiceNotFound, message: the service is not present}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com, uid: r1}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true}, {name: v2, served: true, storage: false}]
  conversion:
    strategy: Webhook
    webhook: {conversionReviewVersions: [v1], clientConfig: {service: {name: converter, namespace: shop}}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: limits, uid: l1}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [services]}]
  validations: [{expression: "true", message: over the limit}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: limits, uid: l2}
spec:
  policyName: limits
  validationActions: [Deny]
  paramRef: {name: limits, namespace: shop, parameterNotFoundAction: Deny}
