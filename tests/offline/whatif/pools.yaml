# Each document is a pool in the short form of pool.rs, a command, and what it must answer.

# Budgets
claim: one replica under minAvailable 1 never leaves
apps:
- {name: web, at: [1], budget: {minAvailable: 1}}
run: drain node-1
expect: {finishes: "no", held: [web-0], wayOut: one-more-replica}
---
claim: a budget on another node is harmless
apps:
- {name: web, at: [2], budget: {minAvailable: 1}}
- {name: logs, kind: DaemonSet, at: [1, 2, 3], budget: {maxUnavailable: 0}}
run: drain node-1
expect: {finishes: "yes"}
---
claim: 67 percent of three rounds up to all
apps:
- {name: web, at: [1, 2, 3], budget: {minAvailable: 67%}}
run: drain node-1
expect: {finishes: "no"}
---
claim: 66 percent of three leaves one
apps:
- {name: web, at: [1, 2, 3], budget: {minAvailable: 66%}}
run: drain node-1
expect: {finishes: "yes", interrupted: []}
---
claim: the second pod goes once the first replacement is ready
apps:
- {name: web, at: [1, 1], budget: {maxUnavailable: 1}}
run: drain node-1
expect: {finishes: "yes", interrupted: []}
---
claim: the second pod stays if the first replacement fits nowhere
apps:
- {name: web, at: [1, 1], budget: {maxUnavailable: 1}, spec: {nodeSelector: {topology.kubernetes.io/zone: a}}}
run: drain node-1
expect: {finishes: "no", heldPods: 1, degraded: [web], wayOut: spare-node}
---
claim: a Job's finished pod keeps a budget from being computed
apps:
- {name: web, at: [1, 2, 3], budget: {maxUnavailable: 1}}
- {name: migrate, kind: Job, label: web, at: [2], pod: {status: {phase: Succeeded, conditions: null}}}
run: drain node-1
expect: {finishes: "no", says: cannot be computed}
---
claim: evicting that finished pod heals the budget
apps:
- {name: web, at: [1, 2, 3], budget: {maxUnavailable: 1}}
- {name: migrate, kind: Job, label: web, at: [1], pod: {status: {phase: Succeeded, conditions: null}}}
run: drain node-1
expect: {finishes: "yes"}
---
claim: two budgets on a pod refuse it, and other pods go meanwhile
apps:
- {name: web, at: [1, 2], budget: {maxUnavailable: 1}}
- {name: api, at: [1], budget: {selector: {matchLabels: {app: web}}, minAvailable: 0}}
run: drain node-1
expect: {finishes: "no", held: [web-0], interrupted: [api], wayOut: deletion}
---
claim: a crashing replica elsewhere has used the allowance
apps:
- {name: web, at: [2, 1, 3], unready: 1, budget: {maxUnavailable: 1}}
run: drain node-1
expect: {finishes: "no", wayOut: looser-budget}
---
claim: a crashing replica may itself go
apps:
- {name: web, at: [1, 2, 3], unready: 1, budget: {maxUnavailable: 1}}
run: drain node-1
expect: {finishes: "yes"}
---
claim: a lone crashing replica under maxUnavailable 1 may not
apps:
- {name: web, at: [1], unready: 1, budget: {maxUnavailable: 1}}
run: drain node-1
expect: {finishes: "no", says: AlwaysAllow}
---
claim: an operator may move its own pod
apps:
- {name: db, kind: Database, at: [1], budget: {minAvailable: 1}}
run: drain node-1
expect: {finishes: "unknown", atRisk: [db], held: [], says: no operator moves}
---
claim: with a replica on every node, the first drain finishes
apps:
- {name: web, at: [1, 2, 3], budget: {maxUnavailable: 1}, spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}}}
run: drain node-1
expect: {finishes: "yes", degraded: [web]}
---
claim: that upgrade sticks at the second node
apps:
- {name: web, at: [1, 2, 3], budget: {maxUnavailable: 1}, spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}}}
run: drain -l pool=main --one-by-one
expect: {finishes: "no", sticksAt: node-2, wayOut: another-order}
---
claim: it finishes if each node comes back
apps:
- {name: web, at: [1, 2, 3], budget: {maxUnavailable: 1}, spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}}}
run: drain -l pool=main --one-by-one --replace
expect: {finishes: "yes", degraded: []}
---
claim: with every node cordoned, one drain finishes and the others wait
apps:
- {name: index, kind: StatefulSet, at: [1, 2, 3], budget: {maxUnavailable: 1}}
run: drain -l pool=main
expect: {finishes: "no", held: [index-1, index-2], wayOut: another-order}
---
# kubectl's own rules
claim: a pod without a controller keeps every pod on its node
apps:
- {name: debug, kind: Pod, at: [1]}
- {name: web, at: [1]}
run: drain node-1
expect: {finishes: "no", held: [debug-0, web-0], interrupted: []}
---
claim: unless it has finished
apps:
- {name: debug, kind: Pod, at: [1], pod: {status: {phase: Succeeded}}}
run: drain node-1
expect: {finishes: "yes"}
---
claim: an emptyDir is lost
apps:
- {name: web, at: [1], spec: {volumes: [{name: cache, emptyDir: {}}]}}
run: drain node-1
expect: {finishes: "yes", loses: [web-0], interrupted: [web]}
---
claim: a finalizer that nothing removes holds the drain, though the replacement starts
apps:
- {name: web, at: [1], pod: {metadata: {finalizers: [example.com/hold]}}}
run: drain node-1
expect: {finishes: "no", held: [web-0], interrupted: [web]}
---
claim: a Job's own finalizer does not
apps:
- {name: report, kind: Job, at: [1], pod: {metadata: {finalizers: [batch.kubernetes.io/job-tracking]}}}
run: drain node-1
expect: {finishes: "yes"}
---
claim: a Job that waits for its old pod to stop gets no new one after a loss
apps:
- {name: at-once, kind: Job, at: [1]}
- {name: by-default, kind: Job, at: [1], workload: {spec: {podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}}}}
- {name: waits, kind: Job, at: [1], workload: {spec: {podReplacementPolicy: Failed}}}
run: lose node-1
expect: {down: [by-default, waits], interrupted: [at-once], wayOut: replace-node}
---
claim: it does after a drain
apps:
- {name: waits, kind: Job, at: [1], workload: {spec: {podReplacementPolicy: Failed}}}
run: drain node-1
expect: {finishes: "yes", interrupted: [waits]}
---
claim: the limits and the failure policy of a Job decide whether it survives an eviction
apps:
- {name: fails, kind: Job, at: [1], workload: {spec: {podFailurePolicy: {rules: [{action: FailJob, onPodConditions: [{type: DisruptionTarget}]}]}}}}
- {name: ignores, kind: Job, at: [1], workload: {spec: {backoffLimit: 0, podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}}}}
- {name: killed, kind: Job, at: [1], workload: {spec: {podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: NotIn, values: [42]}}]}}}}
- {name: other-code, kind: Job, at: [1], workload: {spec: {podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: In, values: [42]}}]}}}}
- {name: per-index, kind: Job, at: [1], workload: {spec: {backoffLimit: 2147483647, backoffLimitPerIndex: 0}}}
- {name: twice-per-index, kind: Job, at: [1], workload: {spec: {backoffLimit: 2147483647, backoffLimitPerIndex: 1}}}
run: drain node-1
expect: {atRisk: [fails, killed, per-index], interrupted: [ignores, other-code, twice-per-index]}
---
claim: a budget may wait for a pod that its Job counts as done
apps:
- {name: work, kind: Job, at: [1, 1], budget: {minAvailable: 1}}
run: drain node-1
expect: {finishes: unknown, says: exits with 0}
---
claim: a spare node also takes a pod that is Pending already
nodes: {node-2: {spec: {unschedulable: true}}, node-3: {spec: {unschedulable: true}}}
apps:
- {name: web, at: [1], cpu: '1', budget: {maxUnavailable: 1}, workload: {spec: {replicas: 2}}}
objects:
- apiVersion: v1
  kind: Pod
  metadata: {name: web-1, namespace: shop, uid: pending, labels: {app: web}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-7d9c, controller: true}]}
  spec: {containers: [{name: main, image: 'images.example/app:1', resources: {requests: {cpu: '1'}}}]}
  status: {phase: Pending}
- {apiVersion: v1, kind: Pod, metadata: {name: agent, namespace: shop, uid: agent, annotations: {kubernetes.io/config.mirror: a}}, spec: {nodeName: node-1, containers: [{name: main, resources: {requests: {cpu: '3'}}}]}, status: {phase: Running}}
run: drain node-1
expect: {finishes: "no", wayOut: spare-node}
---
claim: a lost pod keeps its successor out of its zone until the node goes
nodes: {node-2: {metadata: {labels: {topology.kubernetes.io/zone: a}}}, node-3: {metadata: {labels: {topology.kubernetes.io/zone: a}}}}
apps:
- {name: web, at: [1], spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: web}}}]}}}}
run: lose node-1
expect: {down: [web], wayOut: replace-node}
---
claim: a node that is down never confirms that its pods have stopped
nodes: {node-1: {status: {conditions: [{type: Ready, status: Unknown}]}}}
apps:
- {name: web, at: [1]}
run: drain node-1
expect: {finishes: "no"}
---
# Webhooks
claim: evictions go out together, before their webhook is down
apps:
- {name: gate, at: [1]}
- {name: web, at: [1]}
webhooks:
- {rule: CREATE pods/eviction}
run: drain node-1
expect: {finishes: "yes"}
---
claim: an eviction that a budget delayed finds the webhook gone
apps:
- {name: gate, at: [1], spec: {nodeSelector: {topology.kubernetes.io/zone: a}}}
- {name: web, at: [1, 1], budget: {maxUnavailable: 1}}
webhooks:
- {rule: CREATE pods/eviction}
run: drain node-1
expect: {finishes: "no", down: [gate]}
---
claim: an Eviction has no labels for an object selector
apps:
- {name: gate, at: [1], spec: {nodeSelector: {topology.kubernetes.io/zone: a}}}
- {name: web, at: [1, 1], budget: {maxUnavailable: 1}}
webhooks:
- {rule: CREATE pods/eviction, patch: {objectSelector: {matchLabels: {app: web}}}}
run: drain node-1
expect: {finishes: "yes", down: [gate]}
---
claim: a delayed eviction may fall into the gap of a backend that moves
apps:
- {name: gate, at: [1]}
- {name: web, at: [1, 1], budget: {maxUnavailable: 1}}
webhooks:
- {rule: CREATE pods/eviction}
run: drain node-1
expect: {finishes: "unknown"}
---
claim: deletions pass once the new backend is ready
apps:
- {name: gate, at: [1]}
- {name: web, at: [1]}
webhooks:
- {rule: DELETE pods}
run: drain node-1
expect: {finishes: "yes"}
---
claim: deletions hang if it fits nowhere
apps:
- {name: gate, at: [1], spec: {nodeSelector: {topology.kubernetes.io/zone: a}}}
- {name: web, at: [1]}
webhooks:
- {rule: DELETE pods}
run: drain node-1
expect: {finishes: "no", down: [gate], held: [gate-0, web-0]}
---
claim: a StatefulSet cannot delete its own backend
apps:
- {name: gate, kind: StatefulSet, at: [1]}
webhooks:
- {rule: DELETE pods}
run: drain node-1
expect: {finishes: "no", down: [gate], wayOut: one-more-replica}
---
claim: no pod becomes ready behind a webhook on status that covers itself
apps:
- {name: gate, at: [1]}
- {name: web, at: [1]}
webhooks:
- {rule: UPDATE pods/status}
run: drain node-1
expect: {finishes: "no", down: [gate, web]}
---
claim: creation recovers behind a webhook that spares itself
apps:
- {name: gate, at: [1]}
- {name: db, kind: StatefulSet, at: [1]}
webhooks:
- {rule: CREATE pods, sparesItself: true}
run: drain node-1
expect: {finishes: "yes", interrupted: [gate, db]}
---
claim: a drain that finishes strands the backend
apps:
- {name: gate, at: [1], spec: {nodeSelector: {topology.kubernetes.io/zone: a}}}
- {name: db, kind: StatefulSet, at: [1]}
webhooks:
- {rule: CREATE pods, sparesItself: true}
run: drain node-1
expect: {finishes: "yes", down: [gate, db], wayOut: spare-node}
---
claim: a Deployment may get its new pod in first
apps:
- {name: gate, at: [1], spec: {nodeSelector: {topology.kubernetes.io/zone: a}}}
- {name: web, at: [1]}
webhooks:
- {rule: CREATE pods, sparesItself: true}
run: drain node-1
expect: {finishes: "yes", down: [gate], atRisk: [web]}
---
claim: a Deployment of one races its own webhook
apps:
- {name: gate, at: [1]}
webhooks:
- {rule: CREATE pods}
run: drain node-1
expect: {finishes: "yes", atRisk: [gate], says: that is a race}
---
claim: a StatefulSet of one loses that race
apps:
- {name: gate, kind: StatefulSet, at: [1]}
webhooks:
- {rule: CREATE pods}
run: drain node-1
expect: {finishes: "yes", down: [gate]}
---
claim: two replicas under a budget admit each other
apps:
- {name: gate, at: [1, 1], budget: {maxUnavailable: 1}}
- {name: db, kind: StatefulSet, at: [1]}
webhooks:
- {rule: CREATE pods}
run: drain node-1
expect: {finishes: "yes"}
---
claim: a webhook that fails open holds nothing
apps:
- {name: gate, kind: StatefulSet, at: [1]}
webhooks:
- {rule: CREATE pods, patch: {failurePolicy: Ignore}}
run: drain node-1
expect: {finishes: "yes"}
---
claim: unless calls hang for too long in all
apps:
- {name: gate, kind: StatefulSet, at: [1]}
webhooks:
- {rule: CREATE pods, patch: {failurePolicy: Ignore, timeoutSeconds: 20}}
- {rule: CREATE pods, patch: {failurePolicy: Ignore, timeoutSeconds: 20}}
run: drain node-1
expect: {finishes: "yes", atRisk: [gate]}
---
claim: a new backend never becomes an endpoint behind its own webhook
apps:
- {name: gate, at: [1]}
- {name: db, kind: StatefulSet, at: [1]}
webhooks:
- {rule: UPDATE endpointslices}
- {rule: CREATE pods, sparesItself: true}
run: drain node-1
expect: {finishes: "yes", down: [db], atRisk: [gate]}
---
claim: a pod that its Service never lists is at risk, though nothing else waits for it
apps:
- {name: gate, at: [1]}
- {name: without-service, at: [1]}
webhooks:
- {rule: UPDATE endpointslices}
run: lose node-1
expect: {atRisk: [gate], interrupted: [without-service], says: gets no traffic}
---
claim: a second backend lets it be listed
apps:
- {name: gate, at: [1, 2]}
webhooks:
- {rule: UPDATE endpointslices}
run: drain node-1
expect: {finishes: "yes", degraded: []}
---
claim: the binding races the old backend as the creation does
apps:
- {name: gate, at: [1]}
webhooks:
- {rule: CREATE pods/binding}
run: drain node-1
expect: {finishes: "yes", atRisk: [gate], says: that is a race}
---
claim: a lost backend gives the binding no such chance
apps:
- {name: gate, at: [1]}
webhooks:
- {rule: CREATE pods/binding}
run: lose node-1
expect: {down: [gate]}
---
claim: an eviction fails if it cannot be noted in its budget
apps:
- {name: gate, at: [2], unready: 1}
- {name: web, at: [1, 2], budget: {minAvailable: 1}}
- {name: without-budget, at: [1]}
webhooks:
- {rule: UPDATE poddisruptionbudgets/status}
run: drain node-1
expect: {finishes: "no", held: [web-0], wayOut: exemption}
---
claim: a webhook on budgets that answers holds nothing
apps:
- {name: gate, at: [2]}
- {name: web, at: [1, 2], budget: {minAvailable: 1}}
webhooks:
- {rule: UPDATE poddisruptionbudgets/status}
run: drain node-1
expect: {finishes: "yes"}
---
claim: a registry and a webhook wait for each other
apps:
- {name: gate, at: [1], spec: {containers: [{name: main, image: registry.policy.svc/gate}]}}
- {name: registry, at: [1]}
webhooks:
- {rule: CREATE pods, patch: {objectSelector: {matchLabels: {app: registry}}}}
run: lose node-1
expect: {down: [gate, registry]}
---
# Placement
claim: a taint that came later counts now
nodes: {node-2: {spec: {taints: [{key: team, effect: NoSchedule}]}}, node-3: {spec: {taints: [{key: team, effect: NoSchedule}]}}}
apps:
- {name: web, at: [1]}
run: drain node-1
expect: {finishes: "yes", down: [web], says: taint team}
---
claim: a preference does not
nodes: {node-2: {spec: {taints: [{key: team, effect: NoSchedule}]}}, node-3: {spec: {taints: [{key: team, effect: PreferNoSchedule}]}}}
apps:
- {name: web, at: [1]}
run: drain node-1
expect: {finishes: "yes"}
---
claim: a host port is taken
apps:
- {name: web, at: [1], spec: {containers: [{name: main, ports: [{containerPort: 80, hostPort: 80}]}]}}
- {name: api, at: [2, 3], spec: {containers: [{name: main, ports: [{containerPort: 80, hostPort: 80}]}]}}
run: drain node-1
expect: {finishes: "yes", down: [web]}
---
claim: the anti-affinity of pods elsewhere repels it
apps:
- {name: web, at: [1]}
- {name: api, at: [2, 3], spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}}}
run: drain node-1
expect: {finishes: "yes", down: [web]}
---
claim: it cannot follow a pod that stays on the cordoned node
apps:
- {name: web, at: [1], spec: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: logs}}}]}}}}
- {name: logs, kind: DaemonSet, at: [1]}
run: drain node-1
expect: {finishes: "yes", down: [web]}
---
claim: affinity to itself deadlocks with a budget
apps:
- {name: web, at: [1, 1], budget: {maxUnavailable: 1}, spec: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}}}
run: drain node-1
expect: {finishes: "no"}
---
claim: without the budget both move
apps:
- {name: web, at: [1, 1], spec: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}}}
run: drain node-1
expect: {finishes: "yes", degraded: []}
---
claim: a cordoned zone still counts for spread
apps:
- {name: web, at: [1, 2, 3], spec: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: web}}, whenUnsatisfiable: DoNotSchedule}]}}
run: drain node-1
expect: {finishes: "yes", degraded: [web]}
---
claim: unless the constraint honors taints
apps:
- {name: web, at: [1, 2, 3], spec: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: web}}, whenUnsatisfiable: DoNotSchedule, nodeTaintsPolicy: Honor}]}}
run: drain node-1
expect: {finishes: "yes", degraded: []}
---
claim: two CPUs do not fit into twice one and a half
apps:
- {name: web, at: [1], cpu: "2"}
- {name: api, at: [2, 3], cpu: 2500m}
run: drain node-1
expect: {finishes: "yes", down: [web]}
---
claim: one and a half do
apps:
- {name: web, at: [1], cpu: "1.5"}
- {name: api, at: [2, 3], cpu: 2500m}
run: drain node-1
expect: {finishes: "yes"}
---
claim: an init container counts as a maximum
apps:
- {name: web, at: [1], cpu: "1", spec: {initContainers: [{name: first, resources: {limits: {cpu: "1"}}}]}}
- {name: api, at: [2, 3], cpu: 2500m}
run: drain node-1
expect: {finishes: "yes"}
---
claim: a sidecar counts as a sum, and its limit as its request
apps:
- {name: web, at: [1], cpu: "1", spec: {initContainers: [{name: first, restartPolicy: Always, resources: {limits: {cpu: "1"}}}]}}
- {name: api, at: [2, 3], cpu: 2500m}
run: drain node-1
expect: {finishes: "yes", down: [web]}
---
claim: who gets the last room depends on the order
apps:
- {name: web, at: [1], cpu: "3"}
- {name: cart, at: [1], cpu: "1"}
- {name: api, at: [2], cpu: "4"}
- {name: feed, at: [3], cpu: "1"}
run: drain node-1
expect: {finishes: "yes", atRisk: [cart, web], says: unlucky order}
---
claim: preemption ignores budgets
nodes: {node-3: {spec: {unschedulable: true}}}
apps:
- {name: web, at: [1], cpu: "2", pod: {spec: {priority: 100}}}
- {name: api, at: [2], cpu: "3", budget: {maxUnavailable: 0}}
run: drain node-1
expect: {finishes: "yes", atRisk: [api, web]}
---
claim: a pod that names its node lands there again
apps:
- {name: web, at: [1], spec: {nodeName: node-1}}
run: drain node-1
expect: {finishes: "yes", interrupted: [web]}
---
claim: another scheduler cannot be foreseen
apps:
- {name: web, at: [1], spec: {schedulerName: batch}}
run: drain node-1
expect: {finishes: "yes", atRisk: [web]}
---
claim: an autoscaler may add a node
apps:
- {name: web, at: [1, 1], budget: {maxUnavailable: 1}, spec: {nodeSelector: {topology.kubernetes.io/zone: a}}}
- {name: cluster-autoscaler, at: [2]}
run: drain node-1
expect: {finishes: "unknown", says: autoscaler adds no node}
---
claim: but not one with that name
apps:
- {name: web, at: [1], spec: {nodeSelector: {kubernetes.io/hostname: node-1}}}
- {name: cluster-autoscaler, at: [2]}
run: drain node-1
expect: {finishes: "yes", down: [web]}
---
claim: a zonal volume ties its pod down
apps:
- {name: db, kind: StatefulSet, at: [1], spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}
objects:
- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop}, spec: {volumeName: data}}
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], csi: {driver: disk.example.com}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [a]}]}]}}}}
run: drain node-1
expect: {finishes: "yes", down: [db]}
---
claim: to any node of that zone
nodes: {node-4: {}}
apps:
- {name: db, kind: StatefulSet, at: [1], spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}
objects:
- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop}, spec: {volumeName: data}}
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], csi: {driver: disk.example.com}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [a]}]}]}}}}
run: drain node-1
expect: {finishes: "yes"}
---
# Admission of replacements
claim: a replacement needs its PriorityClass
apps:
- {name: web, at: [1], spec: {priorityClassName: gone}}
run: drain node-1
expect: {finishes: "yes", down: [web]}
---
claim: and must state what a newer quota demands
apps:
- {name: web, at: [1]}
objects:
- {apiVersion: v1, kind: ResourceQuota, metadata: {name: cpu, namespace: shop}, spec: {hard: {requests.cpu: "9"}}}
run: drain node-1
expect: {finishes: "yes", down: [web]}
---
claim: a full quota lets it in once the old pod has gone
apps:
- {name: web, at: [1]}
objects:
- {apiVersion: v1, kind: ResourceQuota, metadata: {name: pods, namespace: shop}, spec: {hard: {pods: "1"}}, status: {used: {pods: "1"}}}
run: drain node-1
expect: {finishes: "yes"}
---
# Lost nodes
claim: budgets play no part, and a StatefulSet's pod is not replaced
apps:
- {name: web, at: [1], budget: {maxUnavailable: 0}}
- {name: db, kind: StatefulSet, at: [1]}
- {name: logs, kind: DaemonSet, at: [1, 2, 3]}
run: lose node-1
expect: {down: [db], interrupted: [web], degraded: [], held: [db-0, web-0]}
---
claim: it is without a grace period
apps:
- {name: db, kind: StatefulSet, at: [1], spec: {terminationGracePeriodSeconds: 0}}
run: lose node-1
expect: {held: []}
---
claim: or once the node is replaced
apps:
- {name: db, kind: StatefulSet, at: [1]}
run: lose node-1 --replace
expect: {interrupted: [db], held: []}
---
claim: a pod that tolerates the loss for ever is not
apps:
- {name: web, at: [1], spec: {tolerations: [{operator: Exists}]}}
run: lose node-1
expect: {down: [web]}
---
claim: a bare pod is gone for good
apps:
- {name: debug, kind: Pod, at: [1]}
run: lose node-1
expect: {loses: [debug-0]}
---
claim: a terminating pod repels its replacement from its zone
nodes: {node-4: {}}
apps:
- {name: web, at: [1, 2, 3], spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: web}}}]}}}}
run: lose node-1
expect: {degraded: [web]}
---
claim: a ReadWriteOnce volume stays attached
apps:
- {name: web, at: [1], spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}
objects:
- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop}, spec: {volumeName: data}}
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], csi: {driver: disk.example.com}}}
run: lose node-1
expect: {down: [web], wayOut: replace-node}
---
claim: a shared one does not matter
apps:
- {name: web, at: [1], spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}
objects:
- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop}, spec: {volumeName: data}}
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: data}, spec: {accessModes: [ReadWriteMany], csi: {driver: disk.example.com}}}
run: lose node-1
expect: {interrupted: [web]}
---
claim: no old backend answers
apps:
- {name: gate, at: [1]}
- {name: web, at: [1]}
webhooks:
- {rule: CREATE pods}
run: lose node-1
expect: {down: [gate, web]}
---
claim: nothing is replaced that cannot be deleted
apps:
- {name: gate, at: [1]}
- {name: web, at: [1]}
webhooks:
- {rule: DELETE pods}
run: lose node-1
expect: {down: [gate, web]}
---
claim: deleting the Node heals that
apps:
- {name: gate, at: [1]}
- {name: web, at: [1]}
webhooks:
- {rule: DELETE pods}
run: lose node-1 --replace
expect: {interrupted: [gate, web]}
---
claim: evictions may stop when most of a small zone is lost
nodes: {node-4: {}, node-5: {}, node-6: {}}
apps:
- {name: web, at: [1]}
run: lose node-1 node-4 node-5
expect: {atRisk: [web]}
---
claim: count/pods still counts a lost pod
apps:
- {name: web, at: [1]}
objects:
- {apiVersion: v1, kind: ResourceQuota, metadata: {name: few, namespace: shop}, spec: {hard: {count/pods: '1'}}, status: {used: {count/pods: '1'}}}
run: lose node-1
expect: {atRisk: [web], says: counts the lost pods}
---
claim: but not one that is deleted with its Node
apps:
- {name: web, at: [1]}
objects:
- {apiVersion: v1, kind: ResourceQuota, metadata: {name: few, namespace: shop}, spec: {hard: {count/pods: '1'}}, status: {used: {count/pods: '1'}}}
run: lose node-1 --replace
expect: {interrupted: [web]}
---
claim: count/pods with room for the replacement, and a full quota of pods, let it in
apps:
- {name: web, at: [1]}
objects:
- {apiVersion: v1, kind: ResourceQuota, metadata: {name: few, namespace: shop}, spec: {hard: {count/pods: '2', pods: '1'}}, status: {used: {count/pods: '1', pods: '1'}}}
run: lose node-1
expect: {interrupted: [web]}
---
claim: a quota that is over its limit may refuse the replacement
apps:
- {name: web, at: [1], cpu: '2'}
objects:
- {apiVersion: v1, kind: ResourceQuota, metadata: {name: small, namespace: shop}, spec: {hard: {requests.cpu: '1'}}, status: {used: {requests.cpu: '2'}}}
run: drain node-1
expect: {finishes: 'yes', atRisk: [web], says: over its limit for requests.cpu}
---
claim: one that is merely full does not
apps:
- {name: web, at: [1], cpu: '2'}
objects:
- {apiVersion: v1, kind: ResourceQuota, metadata: {name: small, namespace: shop}, spec: {hard: {requests.cpu: '2'}}, status: {used: {requests.cpu: '2'}}}
run: drain node-1
expect: {finishes: 'yes', interrupted: [web]}
---
claim: a LimitRange that came later may refuse the replacement
apps:
- {name: web, at: [1], cpu: '2'}
- {name: api, at: [1], cpu: '1'}
objects:
- {apiVersion: v1, kind: LimitRange, metadata: {name: small, namespace: shop}, spec: {limits: [{type: Container, max: {cpu: '1'}}]}}
run: drain node-1
expect: {atRisk: [web], interrupted: [api], says: outside what limitrange/small}
---
claim: a LimitRange for whole pods adds their containers up, and wants each bound stated
apps:
- {name: large, at: [1], spec: {containers: [{name: a, resources: {limits: {cpu: 600m}}}, {name: b, resources: {limits: {cpu: 600m}}}]}}
- {name: small, at: [1], spec: {initContainers: [{name: a, resources: {limits: {cpu: 600m}}}], containers: [{name: b, resources: {limits: {cpu: 600m}}}]}}
- {name: unstated, at: [1]}
objects:
- {apiVersion: v1, kind: LimitRange, metadata: {name: pods, namespace: shop}, spec: {limits: [{type: Pod, max: {cpu: '1'}}]}}
run: drain node-1
expect: {atRisk: [large, unstated], interrupted: [small]}
---
claim: another LimitRange may state it for them
apps:
- {name: web, at: [1]}
objects:
- {apiVersion: v1, kind: LimitRange, metadata: {name: pods, namespace: shop}, spec: {limits: [{type: Pod, max: {cpu: '1'}}]}}
- {apiVersion: v1, kind: LimitRange, metadata: {name: usual, namespace: shop}, spec: {limits: [{type: Container, default: {cpu: 500m}}]}}
run: drain node-1
expect: {interrupted: [web]}
---
claim: a limit may be too far above its request
apps:
- {name: thrice, at: [1], spec: {containers: [{name: a, resources: {requests: {cpu: 100m}, limits: {cpu: 300m}}}]}}
- {name: twice, at: [1], spec: {containers: [{name: a, resources: {requests: {cpu: 100m}, limits: {cpu: 200m}}}]}}
objects:
- {apiVersion: v1, kind: LimitRange, metadata: {name: ratio, namespace: shop}, spec: {limits: [{type: Container, maxLimitRequestRatio: {cpu: '2'}}]}}
run: drain node-1
expect: {atRisk: [thrice], interrupted: [twice]}
---
claim: a budget is not to blame for a replacement that is refused, and one more replica would be refused too
apps:
- {name: web, at: [1, 1], budget: {minAvailable: 1}}
objects:
- {apiVersion: v1, kind: ResourceQuota, metadata: {name: cpu, namespace: shop}, spec: {hard: {requests.cpu: "9"}}}
run: drain node-1
expect: {finishes: "no", says: it waits for a ready pod of, wayOut: null}
---
claim: nor is it for a pod that is missing already
apps:
- {name: web, at: [1], budget: {minAvailable: 1}, workload: {spec: {replicas: 2}}}
run: drain node-1
expect: {finishes: "no", says: lacks 1 pod now, wayOut: looser-budget}
---
claim: one more replica is no way out of a full quota
apps:
- {name: web, at: [1, 2], budget: {minAvailable: 2}}
objects:
- {apiVersion: v1, kind: ResourceQuota, metadata: {name: pods, namespace: shop}, spec: {hard: {pods: "2"}}, status: {used: {pods: "2"}}}
run: drain node-1
expect: {finishes: "no", wayOut: looser-budget}
---
claim: it is while the quota has room
apps:
- {name: web, at: [1, 2], cpu: '1', budget: {minAvailable: 2}}
objects:
- {apiVersion: v1, kind: ResourceQuota, metadata: {name: cpu, namespace: shop}, spec: {hard: {cpu: "3"}}, status: {used: {cpu: "2"}}}
run: drain node-1
expect: {finishes: "no", wayOut: one-more-replica}
---
claim: its default request counts when the replacement is placed
apps:
- {name: web, at: [1]}
- {name: heavy, at: [2, 3], cpu: '2'}
objects:
- {apiVersion: v1, kind: LimitRange, metadata: {name: large, namespace: shop}, spec: {limits: [{type: Container, defaultRequest: {cpu: '3'}}]}}
run: drain node-1
expect: {down: [web]}
---
claim: a claim that is being deleted serves no new pod
apps:
- {name: web, at: [1], spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}
objects:
- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop, deletionTimestamp: '2026-01-01T00:00:00Z', finalizers: [kubernetes.io/pvc-protection]}, spec: {volumeName: data}}
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: data}, spec: {accessModes: [ReadWriteMany], csi: {driver: disk.example.com}}}
run: drain node-1
expect: {atRisk: [web], says: which is being deleted}
---
claim: a ConfigMap, a Secret or an account that is gone is missed only by the next pod
apps:
- {name: mounts, at: [1], spec: {volumes: [{name: v, configMap: {name: gone}}], containers: [{name: main, volumeMounts: [{name: v, mountPath: /v}]}]}}
- {name: reads, at: [1], spec: {containers: [{name: main, env: [{name: KEY, valueFrom: {secretKeyRef: {name: gone, key: k}}}]}]}}
- {name: runs-as, at: [1], spec: {serviceAccountName: gone}}
- {name: unmounted, at: [1], spec: {volumes: [{name: v, configMap: {name: gone}}]}}
- {name: optional, at: [1], spec: {containers: [{name: main, envFrom: [{configMapRef: {name: gone, optional: true}}]}]}}
- {name: supplied, at: [1], spec: {containers: [{name: main, envFrom: [{secretRef: {name: there}}]}]}}
objects:
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: shop}}
- {apiVersion: v1, kind: Secret, metadata: {name: there, namespace: shop}}
run: drain node-1
expect: {atRisk: [mounts, reads, runs-as], interrupted: [optional, supplied, unmounted]}
---
claim: a dump without any Secret has left them out
apps:
- {name: web, at: [1], spec: {containers: [{name: main, envFrom: [{secretRef: {name: unseen}}]}]}}
run: drain node-1
expect: {interrupted: [web]}
---
claim: a budget that fails for a reason that cannot be seen may refuse
apps:
- {name: web, at: [1, 2]}
objects:
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: web, namespace: shop, uid: budget}
  spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
  status: {conditions: [{type: DisruptionAllowed, status: 'False', reason: SyncFailed, message: found no controllers for pod}]}
run: drain node-1
expect: {finishes: unknown}
---
claim: a pod that was resized in place may be replaced by a smaller one
apps:
- {name: web, at: [1], cpu: '1', pod: {metadata: {generation: 2}, spec: {containers: [{name: main, resources: {requests: {cpu: '3'}}}]}}}
- {name: heavy, at: [2, 3], cpu: '2'}
run: drain node-1
expect: {atRisk: [web]}
---
claim: below its partition a StatefulSet's pod does not take the new template
apps:
- name: db
  kind: StatefulSet
  at: [1]
  pod: {metadata: {labels: {controller-revision-hash: db-old}}}
  workload:
    spec: {updateStrategy: {rollingUpdate: {partition: 1}}, template: {spec: {nodeSelector: {disk: none}}}}
    status: {currentRevision: db-old, updateRevision: db-new}
run: drain node-1
expect: {interrupted: [db]}
---
claim: without a partition it does
apps:
- name: db
  kind: StatefulSet
  at: [1]
  pod: {metadata: {labels: {controller-revision-hash: db-old}}}
  workload:
    spec: {template: {spec: {nodeSelector: {disk: none}}}}
    status: {currentRevision: db-old, updateRevision: db-new}
run: drain node-1
expect: {down: [db]}
