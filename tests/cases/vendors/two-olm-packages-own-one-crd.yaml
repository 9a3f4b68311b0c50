# Situation: The community and the vendor's package of one operator are installed side by side. Both own one CRD, and
#   OLM has failed the second.
# Run: kubectl extguard check -f THIS --complete
# Right: ownership-conflict, naming the CRD or the failed ClusterServiceVersion. Reasoning: both list it under owned,
#   and the status says so.
{apiVersion: v1, kind: Namespace, metadata: {name: mq}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: mq}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: brokers.mq.example.com, labels: {operators.coreos.com/community-mq.mq: "", operators.coreos.com/vendor-mq.mq: ""}}
spec: {group: mq.example.com, scope: Namespaced, names: {kind: Broker, plural: brokers}, versions: [{name: v1, served: true, storage: true}]}
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata: {name: community-mq.v1, namespace: mq, uid: community-mq, labels: {operators.coreos.com/community-mq.mq: ""}}
spec: {customresourcedefinitions: {owned: [{name: brokers.mq.example.com, kind: Broker, version: v1}]}}
status: {phase: Succeeded}
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata: {name: vendor-mq.v1, namespace: mq, uid: vendor-mq, labels: {operators.coreos.com/vendor-mq.mq: ""}}
spec: {customresourcedefinitions: {owned: [{name: brokers.mq.example.com, kind: Broker, version: v1}]}}
status: {phase: Failed, reason: OwnerConflict}
