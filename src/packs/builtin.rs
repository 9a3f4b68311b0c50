//! The built-in packs: one file for each vendor. To add a vendor, write its file and list it here.

/// Installers are asked in this order, so one that works through another comes before it.
pub(super) const FILES: &[&str] = &[
    include_str!("builtin/kubernetes.yaml"),
    include_str!("builtin/cluster-api.yaml"),
    include_str!("builtin/olm.yaml"),
    include_str!("builtin/argo-cd.yaml"),
    include_str!("builtin/flux.yaml"),
    include_str!("builtin/gardener.yaml"),
    include_str!("builtin/helm.yaml"),
    include_str!("builtin/kapp.yaml"),
    include_str!("builtin/appliers.yaml"),
    include_str!("builtin/crossplane.yaml"),
    include_str!("builtin/cert-manager.yaml"),
    include_str!("builtin/openshift.yaml"),
    include_str!("builtin/gke.yaml"),
    include_str!("builtin/eks.yaml"),
];
