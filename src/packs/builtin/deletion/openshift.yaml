apiVersion: extguard.dev/v1
kind: Pack
name: openshift
deletion:
  aliases:
  - {kind: Project.project.openshift.io, of: Namespace}
