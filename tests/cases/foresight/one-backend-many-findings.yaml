# Situation: One Service that is gone served two aggregated APIs.
# Run: kubectl extguard check -f THIS --complete
# Right: One finding and one fix, as for webhooks and conversions: 'One root cause makes one finding'.
{apiVersion: v1, kind: Namespace, metadata: {name: default}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: default}}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.custom.metrics.k8s.io}
spec: {group: custom.metrics.k8s.io, version: v1beta1, groupPriorityMinimum: 100, versionPriority: 100, insecureSkipTLSVerify: true, service: {namespace: monitoring, name: adapter}}
status: {conditions: [{type: Available, status: "False", reason: ServiceNotFound}]}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.external.metrics.k8s.io}
spec: {group: external.metrics.k8s.io, version: v1beta1, groupPriorityMinimum: 100, versionPriority: 100, insecureSkipTLSVerify: true, service: {namespace: monitoring, name: adapter}}
status: {conditions: [{type: Available, status: "False", reason: ServiceNotFound}]}
