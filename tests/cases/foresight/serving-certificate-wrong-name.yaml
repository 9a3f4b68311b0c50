# Situation: A webhook was moved to another namespace. The caBundle is sound, but the certificate in the Secret that its
#   pod mounts is for gate.old-home.svc.
# Run: kubectl extguard check -f THIS --complete
# Right: webhook-certificate, naming secret/gate-tls or the webhook: the API server verifies gate.gate.svc, so every
#   matched write fails. Reasoning; for a wrong authority, the lab refused the writes while check found nothing.
{apiVersion: v1, kind: Namespace, metadata: {name: gate}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: gate}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gate, namespace: gate, uid: d-gate}
spec:
  selector: {matchLabels: {app: gate}}
  template:
    metadata: {labels: {app: gate}}
    spec: {containers: [{name: main, image: "images.example/gate:1"}], volumes: [{name: tls, secret: {secretName: gate-tls}}]}
status: {replicas: 1, readyReplicas: 1, availableReplicas: 1}
---
apiVersion: v1
kind: Service
metadata: {name: gate, namespace: gate}
spec: {selector: {app: gate}, ports: [{port: 443}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: gate-a, namespace: gate, labels: {kubernetes.io/service-name: gate}}
addressType: IPv4
ports: [{name: "", port: 443}]
endpoints: [{addresses: [198.18.0.2], conditions: {ready: true}, targetRef: {kind: Pod, namespace: gate, name: gate-1-a}}]
---
apiVersion: v1
kind: Secret
metadata: {name: gate-tls, namespace: gate}
type: kubernetes.io/tls
data:
  tls.key: bm9uZQ==
  tls.crt: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJLRENCenFBREFnRUNBZ0VDTUFvR0NDcUdTTTQ5QkFNQ01BMHhDekFKQmdOVkJBTU1BbU5oTUI0WERUSXcKTURFd01UQXdNREF3TUZvWERUUTVNREV3TVRBd01EQXdNRm93RERFS01BZ0dBMVVFQXd3QllUQlpNQk1HQnlxRwpTTTQ5QWdFR0NDcUdTTTQ5QXdFSEEwSUFCREkrcWI4S3ZhQlBJeW8rWVcxb0U5blpZV1FTY2lvcmxZSHlKV3VQCmF2amZJa3dEeHlTWVFzS1RCQ1hETWsybWprVHJRd3BwQmxLbnBRNG9qU0xYZFgraklEQWVNQndHQTFVZEVRUVYKTUJPQ0VXZGhkR1V1YjJ4a0xXaHZiV1V1YzNaak1Bb0dDQ3FHU000OUJBTUNBMGtBTUVZQ0lRQ2xqd1BCcG40eApLSE9WcVI2aTFNUEY2bW15NEtrTWJVdTBRdUdCSmlONUxnSWhBTnZGNmNNVGMySlkxME1palVZWFBjakZrKzZWCng0SG5HU0h0dUlESEZweGsKLS0tLS1FTkQgQ0VSVElGSUNBVEUtLS0tLQo=
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: gate, uid: w, creationTimestamp: "2026-01-01T00:00:00Z"}
webhooks:
- name: gate.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
  clientConfig:
    service: {namespace: gate, name: gate}
    caBundle: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJIRENCd3FBREFnRUNBZ0VETUFvR0NDcUdTTTQ5QkFNQ01BMHhDekFKQmdOVkJBTU1BbU5oTUI0WERUSXcKTURFd01UQXdNREF3TUZvWERUUTVNREV3TVRBd01EQXdNRm93RFRFTE1Ba0dBMVVFQXd3Q1kyRXdXVEFUQmdjcQpoa2pPUFFJQkJnZ3Foa2pPUFFNQkJ3TkNBQVNaV051d3hNRmxwWHVuKzdrZ2g3YTZEWWlkSXlicktPVDI3WUJYClV2c2ZYYUtrcGRTcXBDaXJxRFo5OS9xNUlTdk5XTGFkZHhwZHJ6YjJ1N00zcXJQQW94TXdFVEFQQmdOVkhSTUIKQWY4RUJUQURBUUgvTUFvR0NDcUdTTTQ5QkFNQ0Ewa0FNRVlDSVFEdXd4aVdmRDJneXRpNEdRYytNTWRNUWdLcgpYTUJpU0pKSjZlazJqZ3lNamdJaEFPWlJBMGZnU1M5RGExL29iZDl6MUNnQzFVc3ovMFk1SFUwZU9pRGlyMVRjCi0tLS0tRU5EIENFUlRJRklDQVRFLS0tLS0K
