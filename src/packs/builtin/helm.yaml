apiVersion: extguard.dev/v1
kind: Pack
name: helm
annotations:
- meta.helm.sh/release-name
- meta.helm.sh/release-namespace
- helm.sh/resource-policy
deletion:
  uninstallers:
  - {installer: helm, command: [helm, uninstall, "{name}", -n, "{namespace}"], contextFlag: --kube-context}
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
