# Situation: An OpenShift Project is a view of the Namespace with the same uid, and deleting it deletes that Namespace.
# Run: kubectl extguard delete --from THIS project/shop; kubectl extguard why -f THIS --complete project/shop
# Right: The same waves, content and verdict as for namespace/shop (openshift-apiserver, project/proxy/proxy.go).
{apiVersion: v1, kind: Namespace, metadata: {name: shop, uid: n1}}
---
{apiVersion: project.openshift.io/v1, kind: Project, metadata: {name: shop, uid: n1}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop, uid: p1}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: held, namespace: shop, uid: c1, finalizers: [example.com/hold]}}
