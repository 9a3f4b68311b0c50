# A marker in every place where a cluster holds credentials, on objects that findings, fixes and teardowns are about.
# A real API server accepts all of it.
apiVersion: v1
kind: Namespace
metadata: {name: vault, labels: {guarded: "true"}}
---
apiVersion: v1
kind: Namespace
metadata: {name: widgets}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.conv.example.com}
spec:
  group: conv.example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
  - {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
  conversion:
    strategy: Webhook
    webhook: {conversionReviewVersions: [v1], clientConfig: {service: {name: converter, namespace: vault}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.conv.example.com}
spec:
  group: conv.example.com
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
  - {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
  conversion:
    strategy: Webhook
    webhook: {conversionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1:1/CANARY-conversion-path"}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: extensionconfigs.runtime.cluster.x-k8s.io}
spec:
  group: runtime.cluster.x-k8s.io
  scope: Cluster
  names: {kind: ExtensionConfig, plural: extensionconfigs}
  versions:
  - {name: v1beta2, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
# stage
apiVersion: v1
kind: Secret
metadata:
  name: keys
  namespace: vault
  annotations: {example.com/note: CANARY-secret-annotation}
stringData: {password: CANARY-secret}
---
apiVersion: v1
kind: Service
metadata: {name: gate, namespace: vault}
spec: {selector: {app: gate}, ports: [{port: 8443}]}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gate
  namespace: vault
  labels: {app.kubernetes.io/managed-by: Helm}
  annotations:
    meta.helm.sh/release-name: gate
    meta.helm.sh/release-namespace: vault
    kapp.k14s.io/original: '{"spec": {"password": "CANARY-kapp"}}'
spec:
  selector: {matchLabels: {app: gate}}
  template:
    metadata:
      labels: {app: gate}
      annotations: {banzaicloud.com/last-applied: CANARY-template-copy}
    spec:
      initContainers: [{name: first, image: "images.example.com/gate:1", command: [login, CANARY-command]}]
      containers:
      - name: main
        image: "images.example.com/gate:1"
        args: [--password=CANARY-argument]
        env: [{name: PASSWORD, value: CANARY-environment}]
        livenessProbe:
          httpGet: {port: 80, path: "/live?key=CANARY-probe-path", httpHeaders: [{name: Authorization, value: CANARY-header}]}
        lifecycle: {preStop: {exec: {command: [logout, CANARY-hook]}}}
---
apiVersion: conv.example.com/v1
kind: Widget
metadata:
  name: secretive
  namespace: widgets
  annotations: {kopf.zalando.org/last-handled-configuration: CANARY-kopf}
spec:
  extraEnv: [{name: A, value: CANARY-extra-env}]
  envVars: {A: CANARY-env-map}
  environment: [A=CANARY-env-line]
  manifest: {apiVersion: v1, kind: Secret, stringData: {a: CANARY-embedded-secret}}
---
apiVersion: conv.example.com/v1
kind: Widget
metadata: {name: unlisted, namespace: widgets}
spec: {anyFieldAtAll: CANARY-unlisted}
---
apiVersion: conv.example.com/v1
kind: Gadget
metadata: {name: one, namespace: vault}
---
apiVersion: runtime.cluster.x-k8s.io/v1beta2
kind: ExtensionConfig
metadata: {name: hooks}
spec:
  clientConfig: {url: "https://bot:CANARY-user@127.0.0.1:1/CANARY-path?token=CANARY-query"}
  settings: {token: CANARY-setting}
status:
  conditions:
  - type: Discovered
    status: "False"
    reason: NotDiscovered
    message: >-
      Error in discovery: failed to discover extension "hooks": http call failed: Post
      "https://bot:CANARY-status-user@127.0.0.1:1/CANARY-status-path/hooks.runtime.cluster.x-k8s.io/v1alpha1/discovery?timeout=10s&token=CANARY-status-query":
      dial tcp 127.0.0.1:1: connect: connection refused
---
# stage
# It reads whole containers, so a snapshot keeps more of them than it otherwise would.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: tags}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]}]}
  variables:
  - name: all
    expression: >-
      object.spec.template.spec.containers +
      (has(object.spec.template.spec.initContainers) ? object.spec.template.spec.initContainers : [])
  validations: [{expression: "variables.all.all(c, !c.image.endsWith(':latest'))"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: tags}
spec: {policyName: tags, validationActions: [Deny]}
---
# A cold-start cycle, a leftover and a hosted webhook share one list, which patches quote.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: gate
  labels: {app.kubernetes.io/managed-by: Helm}
  annotations: {meta.helm.sh/release-name: gate, meta.helm.sh/release-namespace: vault}
webhooks:
- name: pods.gate.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {name: gate, namespace: vault, port: 8443}}
  namespaceSelector: {matchLabels: {guarded: "true"}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
- name: leftover.gate.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {name: gone, namespace: vault}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [limitranges]}]
- name: hosted.gate.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {url: "https://127.0.0.1:1/admit/CANARY-webhook-path"}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [secrets]}]
---
# It can be saved and restored, but for an applier's copy from the time when it had a URL.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: retired
  annotations:
    kapp.k14s.io/original: '{"webhooks": [{"clientConfig": {"url": "https://127.0.0.1:1/CANARY-older-copy"}}]}'
webhooks:
- name: retired.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {name: retired, namespace: vault}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [resourcequotas]}]
