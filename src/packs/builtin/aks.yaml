apiVersion: extguard.dev/v1
kind: Pack
name: aks
sources:
- {from: Azure/AKS, note: "issues 1771 and 4002; the enforcer's source is not public"}
webhooks:
  enforcers:
  - name: AKS's admissions enforcer
    marks: {kubernetes.azure.com/managedby: aks}
    spares: {kubernetes.azure.com/managedby: aks, control-plane: "true"}
    unless: admissions.enforcer/disabled
startup:
  roles:
  - key: kubernetes.azure.com/managedby
    value: aks
    effects: ["on AKS, nearly every webhook spares the namespace, as it does AKS's own"]
