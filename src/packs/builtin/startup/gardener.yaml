apiVersion: extguard.dev/v1
kind: Pack
name: gardener
startup:
  hostAnnotations:
  - dns.gardener.cloud/dnsnames
  - cert.gardener.cloud/dnsnames
  - cert.gardener.cloud/commonname
  roles:
  - key: gardener.cloud/role
    value: extension
    effects:
    - &deny-all gardenlet adds a deny-all NetworkPolicy, which cuts off every pod that lacks Gardener's networking labels
    - its pods can label themselves to reach the API servers of shoots and the istio gateways
  - key: gardener.cloud/role
    value: shoot
    effects:
    - *deny-all
    - extension controllers expect a Cluster resource of the namespace's name
    - on kube-system, it marks the whole cluster as a self-hosted shoot
  - key: gardener.cloud/role
    value: project
    effects:
    - with the label project.gardener.cloud/name a Project can adopt the namespace, and the namespace is deleted with that Project
    - Gardener's admission controller starts to check its Secrets, and refuses its deletion until the Project is terminating
  - key: gardener.cloud/role
    value: istio-system
    effects: [*deny-all]
  - key: gardener.cloud/role
    value: istio-ingress
    effects:
    - *deny-all
    - its pods become network peers of the VPN, nginx and basic-auth Services
  - key: gardener.cloud/role
    value: exposureclass-handler*
    effects:
    - gardenlet deletes the namespace if it names an exposure class handler that is not configured
