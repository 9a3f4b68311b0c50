apiVersion: extguard.dev/v1
kind: Pack
name: openshift
sources:
- {from: openshift/cluster-version-operator, revision: '6e719331', note: for the webhooks}
annotations: [service.beta.openshift.io/inject-cabundle]
startup:
  caInjectors:
  - {name: OpenShift's service CA, annotation: service.beta.openshift.io/inject-cabundle, workloads: [service-ca]}
  roles:
  - key: openshift.io/run-level
    value: "*"
    effects:
    - at run level 0 or 1, OpenShift no longer applies SecurityContextConstraints there, so its pods can run privileged
  - key: security.openshift.io/scc.podSecurityLabelSync
    value: "false"
    effects:
    - OpenShift no longer keeps its pod security labels up to date
deletion:
  aliases:
  - {kind: Project.project.openshift.io, of: Namespace}
webhooks:
  programs:
  - by: {name: OpenShift's cluster version operator, external: true}
    configurations: {annotations: [include.release.openshift.io/*]}
    registers: true
    servedByOthers: true
    rewrites: {when: periodically}
    settings: {other: "list it as unmanaged in spec.overrides of the ClusterVersion, which blocks upgrades"}
