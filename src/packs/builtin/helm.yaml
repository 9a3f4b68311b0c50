apiVersion: extguard.dev/v1
kind: Pack
name: helm
sources:
- {from: helm/helm, revision: 'v4.2.0', note: as it was seen to behave}
annotations:
- meta.helm.sh/release-name
- meta.helm.sh/release-namespace
- helm.sh/resource-policy
deletion:
  uninstallers:
  - {installer: helm, command: [helm, uninstall, "{name}", -n, "{namespace}"], contextFlag: --kube-context}
installation:
  locks:
  - installer: helm
    label: status
    states: [pending-*]
    changedLabel: modifiedAt
    # The default timeout is five minutes, for each hook and once more for the wait.
    minutes: 15
    hooks: [{annotation: helm.sh/hook, values: [pre-*, post-*]}]
    refusal: another operation (install/upgrade/rollback) is in progress
    rollback: [helm, rollback, "{name}", "{revision}", -n, "{namespace}"]
  orders:
  # An upgrade finds what the install has made, so only the install's hooks count.
  - title: Helm
    signs: [helm.sh/hook]
    phases: [{annotation: helm.sh/hook, values: {pre-install: -1, post-install: 1}}]
    waves: [helm.sh/hook-weight]
    advice: In the chart, move that object ahead of the Job, with the annotations helm.sh/hook and helm.sh/hook-weight.
ownership:
  installers:
  - name: helm
    title: Helm release
    aliases: [release, helmrelease]
    marks:
    - {annotation: meta.helm.sh/release-name, value: "{name}"}
    - {annotation: meta.helm.sh/release-namespace, value: "{namespace}"}
    # Alone it is chart text, which `helm template` prints too. Helm adopts nothing without it.
    - {label: app.kubernetes.io/managed-by, value: Helm}
    records:
    # Uninstalling deletes what the last revision lists, even if it failed. Upgrading starts from the deployed one.
    - kinds: [Secret, ConfigMap]
      labels: {owner: helm, name: "{name}", version: "{revision}"}
      inForce: [{label: status, value: deployed}]
      retired: [{label: status, value: uninstalled}]
      encoded: true
    handOver: true
    hintLabels: [app.kubernetes.io/instance, release]
    keeps: [{annotation: helm.sh/resource-policy, value: keep, loose: true}]
    says:
      deletes: uninstalling release {name} deletes {object}
      overwrites: upgrading release {name} overwrites {object}
      letGo: "annotate {object} with helm.sh/resource-policy: keep in its chart and upgrade, then drop {object} from the
        chart and upgrade again"
