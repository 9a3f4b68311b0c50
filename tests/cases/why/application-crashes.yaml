# Situation: An ordinary application crashes. A webhook on pod creation is down too, but the pod exists already.
# Run: kubectl extguard why ingress/web -n shop -f THIS --complete
# Right: The chain to the pod, with what its container and its Events say. The webhook is not blamed.
{apiVersion: v1, kind: Namespace, metadata: {name: shop, uid: ns}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, namespace: shop, uid: i}
spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop, uid: s}, spec: {selector: {app: web}, ports: [{port: 80}]}}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: web-a, namespace: shop, uid: e, labels: {kubernetes.io/service-name: web}}
addressType: IPv4
ports: [{name: "", port: 80}]
endpoints: [{addresses: [198.18.0.2], conditions: {ready: false}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop, uid: d}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: "images.example/web:1"}]}}
status: {replicas: 1, readyReplicas: 0}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-1-a
  namespace: shop
  uid: p
  labels: {app: web}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-1, uid: r, controller: true}]
spec:
  nodeName: node-1
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
  containers: [{name: main, image: "images.example/web:1"}]
status:
  phase: Running
  conditions: [{type: Ready, status: "False"}]
  containerStatuses:
  - name: main
    restartCount: 7
    state: {waiting: {reason: CrashLoopBackOff}}
    lastState: {terminated: {reason: OOMKilled, exitCode: 137, message: the program's own output}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop, uid: c}, status: {phase: Bound}}
---
{apiVersion: v1, kind: Node, metadata: {name: node-1, uid: o}, status: {conditions: [{type: Ready, status: 'True'}]}}
---
apiVersion: v1
kind: Event
metadata: {name: web-1-a.1, namespace: shop, uid: v}
involvedObject: {kind: Pod, name: web-1-a, uid: p}
type: Warning
reason: BackOff
message: Back-off restarting failed container
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: gate, uid: w}
webhooks:
- name: pods.gate.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {name: gate, namespace: gate}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
