# Situation: The registry's volume needs a CSI node plugin whose image comes from that registry.
# Right: A cycle on fresh nodes. Reasoning.
apiVersion: v1
kind: Namespace
metadata: {name: registry}
---
apiVersion: v1
kind: Namespace
metadata: {name: storage}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: default, namespace: registry}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: default, namespace: storage}
---
apiVersion: v1
kind: Service
metadata: {name: registry, namespace: registry}
spec: {type: NodePort, selector: {app: registry}, ports: [{port: 5000, nodePort: 31999}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: registry, namespace: registry}
spec:
  replicas: 1
  selector: {matchLabels: {app: registry}}
  template:
    metadata: {labels: {app: registry}}
    spec:
      volumes: [{name: data, persistentVolumeClaim: {claimName: images}}]
      containers: [{name: main, image: "images.example/app:1"}]
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: images}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: disk.example.com, volumeHandle: images}, claimRef: {namespace: registry, name: images}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: images, namespace: registry}
spec: {accessModes: [ReadWriteOnce], volumeName: images, resources: {requests: {storage: 1Gi}}}
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: disk.example.com}
spec: {}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: disk-node, namespace: storage}
spec:
  selector: {matchLabels: {app: disk-node}}
  template:
    metadata: {labels: {app: disk-node}}
    spec:
      volumes: [{name: plugin, hostPath: {path: /var/lib/kubelet/plugins/disk.example.com}}]
      containers: [{name: main, image: "127.0.0.1:31999/csi-node-driver-registrar:v2", args: [--kubelet-registration-path=/var/lib/kubelet/plugins/disk.example.com/csi.sock]}]
