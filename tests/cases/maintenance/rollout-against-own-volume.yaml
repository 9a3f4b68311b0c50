# Situation: A rolling update of one replica with a ReadWriteOnce volume; the new pod landed on another node.
# Right: The new pod waits for the volume, the old pod for the new one. From the reports; Multi-Attach itself was
#   observed with the real attach controller.
apiVersion: v1
kind: Namespace
metadata: {name: wiki}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: default, namespace: wiki}
---
apiVersion: v1
kind: Node
metadata: {name: node-1}
status: {conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Node
metadata: {name: node-2}
status: {conditions: [{type: Ready, status: "True"}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: wiki, namespace: wiki}
spec:
  replicas: 1
  selector: {matchLabels: {app: wiki}}
  template:
    metadata: {labels: {app: wiki}}
    spec:
      volumes: [{name: data, persistentVolumeClaim: {claimName: uploads}}]
      containers: [{name: main, image: "images.example/app:1"}]
status: {replicas: 2, updatedReplicas: 1, readyReplicas: 1, conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: uploads}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: disk.example.com, volumeHandle: uploads}, claimRef: {namespace: wiki, name: uploads}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: uploads, namespace: wiki}
spec: {accessModes: [ReadWriteOnce], volumeName: uploads, resources: {requests: {storage: 1Gi}}}
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: uploads-1}
spec: {attacher: disk.example.com, nodeName: node-1, source: {persistentVolumeName: uploads}}
status: {attached: true}
---
apiVersion: v1
kind: Pod
metadata: {name: wiki-old, namespace: wiki, labels: {app: wiki}, creationTimestamp: "2025-01-01T00:00:00Z"}
spec: {nodeName: node-1, volumes: [{name: data, persistentVolumeClaim: {claimName: uploads}}], containers: [{name: main, image: "images.example/app:1"}]}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: wiki-new, namespace: wiki, labels: {app: wiki}, creationTimestamp: "2025-01-01T00:00:00Z"}
spec: {nodeName: node-2, volumes: [{name: data, persistentVolumeClaim: {claimName: uploads}}], containers: [{name: main, image: "images.example/app:1"}]}
status: {phase: Pending, containerStatuses: [{name: main, ready: false, state: {waiting: {reason: ContainerCreating}}}]}
