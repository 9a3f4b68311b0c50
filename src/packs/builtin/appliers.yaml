apiVersion: extguard.dev/v1
kind: Pack
name: appliers
sources:
- {from: carvel-dev/kapp, revision: 'a89576c5'}
- {from: kubernetes/kubectl, revision: 'v1.34.3', note: as ApplySets were seen to behave}
annotations: [kapp.k14s.io/identity]
fields:
# No such field exists on a server. Sources put there the names that they decode from an installer's data.
- kinds: [Secret, ConfigMap]
  keep: [inventory]
ownership:
  installers:
  - name: kapp
    title: kapp app
    marks:
    - {label: kapp.k14s.io/app, value: "{name}"}
    - annotation: kapp.k14s.io/identity
      value: "v1;{object.namespace}/{object.group}/{object.kind}/{object.name};{any}"
    records:
    - kinds: [ConfigMap]
      labels: {kapp.k14s.io/is-app: "{any}"}
      encoded: true
    # kapp-controller deploys to other clusters, and an app that is given as a label has no record.
    mayBeElsewhere: true
    prunesByMark: true
    says:
      deletes: deleting {owner} deletes {object}
  - name: applyset
    title: ApplySet
    marks:
    - {label: applyset.kubernetes.io/part-of, value: "{name}"}
    records:
    - kinds: [Secret, ConfigMap]
      labels: {applyset.kubernetes.io/id: "{name}"}
    # A custom resource can be the parent too.
    mayBeElsewhere: true
    prunesByMark: true
    says:
      deletes: pruning {owner} without {object} deletes {object}
  reconcilers:
  - title: the add-on manager
    keeps: [{label: addonmanager.kubernetes.io/mode, value: Reconcile}]
  operatorWords: [operator, controller, manager, reconciler, argocd, gatekeeper, kyverno, pilot-discovery, gardenlet]
  otherManagers:
  - kubectl*
  - extguard*
  - kube-controller-manager
  - cloud-controller-manager
  - clusterrole-aggregation-controller
  - api-priority-and-fairness-*
  # It writes nothing but CA bundles.
  - cert-manager-cainjector
