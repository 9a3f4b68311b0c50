# A healthy cluster that cannot come back once all its pods are gone:
# resource manager -> its image in the registry -> topology webhook -> resource manager's webhook.
# Trigger: remove every pod at once.
# Expected: cold-start-cycle (error), also before the trigger.
# Remedy: exempt the registry from the topology webhook, as `kubectl label ns registry gardener.cloud/role=extension` does.
apiVersion: v1
kind: Namespace
metadata: {name: registry}
---
apiVersion: v1
kind: Namespace
metadata: {name: garden, labels: {gardener.cloud/role: garden}}
---
apiVersion: v1
kind: Namespace
metadata: {name: extension-provider-azure, labels: {gardener.cloud/role: extension}}
---
apiVersion: v1
kind: Namespace
metadata: {name: kyverno}
---
apiVersion: v1
kind: Service
metadata: {name: registry, namespace: registry, annotations: {dns.gardener.cloud/dnsnames: reg.seed.example}}
spec: {type: LoadBalancer, selector: {app: registry}, ports: [{port: 5000}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: registry, namespace: registry}
spec:
  serviceName: registry
  selector: {matchLabels: {app: registry}}
  template:
    metadata: {labels: {app: registry}}
    spec: {containers: [{name: registry, image: "images.example/registry:2"}]}
---
apiVersion: v1
kind: Service
metadata: {name: gardener-resource-manager, namespace: garden}
spec: {selector: {app: gardener-resource-manager}, ports: [{port: 8443}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gardener-resource-manager, namespace: garden}
spec:
  selector: {matchLabels: {app: gardener-resource-manager}}
  template:
    metadata: {labels: {app: gardener-resource-manager}}
    spec: {containers: [{name: manager, image: "reg.seed.example/resource-manager:dev"}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gardenlet, namespace: garden}
spec:
  selector: {matchLabels: {app: gardenlet}}
  template:
    metadata: {labels: {app: gardenlet}}
    spec: {containers: [{name: gardenlet, image: "reg.seed.example/gardenlet:dev"}]}
---
apiVersion: v1
kind: Service
metadata: {name: provider-azure, namespace: extension-provider-azure}
spec: {selector: {app: provider-azure}, ports: [{port: 8443}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: provider-azure, namespace: extension-provider-azure}
spec:
  selector: {matchLabels: {app: provider-azure}}
  template:
    metadata: {labels: {app: provider-azure}}
    spec: {containers: [{name: provider, image: "images.example/provider-azure:1"}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: kyverno, namespace: kyverno}
spec:
  selector: {matchLabels: {app: kyverno}}
  template:
    metadata: {labels: {app: kyverno}}
    spec: {containers: [{name: kyverno, image: "images.example/kyverno:1"}]}
---
# stage
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: gardener-extension-provider-azure}
webhooks:
- name: topology.azure.extensions.gardener.cloud
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  clientConfig:
    caBundle: LAB_CA
    service: {name: provider-azure, namespace: extension-provider-azure, port: 8443, path: /topology}
  namespaceSelector:
    matchExpressions:
    - {key: gardener.cloud/role, operator: NotIn, values: [extension]}
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, garden]}
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: gardener-resource-manager}
webhooks:
- name: projected-token-mount.resources.gardener.cloud
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  clientConfig:
    caBundle: LAB_CA
    service: {name: gardener-resource-manager, namespace: garden, port: 8443, path: /mount}
  namespaceSelector:
    matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: In, values: [garden, extension-provider-azure]}
  objectSelector:
    matchExpressions:
    - {key: app, operator: NotIn, values: [gardener-resource-manager]}
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
