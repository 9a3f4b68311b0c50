# A namespace with pod security was force-finalized, and left a RoleBinding behind.
{apiVersion: v1, kind: Namespace, metadata: {name: kube-system, uid: u1}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: dev, namespace: left, uid: u2}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: dev}]
