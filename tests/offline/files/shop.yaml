apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gate
  namespace: shop
  annotations:
    extguard.dev/note: "kept: ünïcode and \"quotes\" {[\\"
    example.com/password: hunter2-annotation
    kubectl.kubernetes.io/last-applied-configuration: '{"env": "hunter2-applied"}'
spec:
  replicas: 2
  selector:
    matchLabels:
      app: gate
  template:
    metadata:
      labels:
        app: gate
      annotations:
        example.com/token: hunter2-template
    spec:
      containers:
      - name: main
        image: images.example.com/gate:1
        args: [--password=hunter2-argument]
        env:
        - name: PASSWORD
          value: hunter2-environment
        resources:
          limits:
            cpu: 0.5
            memory: 1000000
---
apiVersion: v1
kind: Service
metadata:
  name: gate
  namespace: shop
spec:
  selector:
    app: gate
  ports:
  - port: 443
---
apiVersion: v1
kind: Secret
metadata:
  name: keys
  namespace: shop
  annotations:
    example.com/copy: hunter2-secret-annotation
stringData:
  password: hunter2-secret
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: gate
webhooks:
- name: pods.gate.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  clientConfig:
    service:
      name: gate
      namespace: shop
  rules:
  - operations: [CREATE]
    apiGroups: [""]
    apiVersions: [v1]
    resources: [pods]
