//! The objects without which the pods of a template are not created, or do not start.

use std::collections::BTreeSet;

use super::{Kind, Known, fields, is_in_every_namespace};
use crate::model::{GroupKind, Object, ObjectRef, Text, kinds};

fields! {
    pub struct PodInputs {
        account: Known<Text> = "spec.template.spec.serviceAccountName",
        volumes: Known<Vec<Volume>> = "spec.template.spec.volumes",
        init_containers: Known<Vec<Container>> = "spec.template.spec.initContainers",
        containers: Known<Vec<Container>> = "spec.template.spec.containers",
    }

    struct Volume {
        name: Text = "name",
        claim: Text = "persistentVolumeClaim.claimName",
        config_map: Source = "configMap",
        secret: Text = "secret.secretName",
        secret_is_optional: bool = "secret.optional",
        projections: Vec<Projection> = "projected.sources",
    }

    struct Projection {
        config_map: Source = "configMap",
        secret: Source = "secret",
    }

    struct Container {
        imports: Vec<Import> = "envFrom",
        variables: Vec<Variable> = "env",
        mounts: Vec<Mount> = "volumeMounts",
    }

    struct Mount {
        name: Text = "name",
    }

    struct Import {
        config_map: Source = "configMapRef",
        secret: Source = "secretRef",
    }

    struct Variable {
        config_map: Source = "valueFrom.configMapKeyRef",
        secret: Source = "valueFrom.secretKeyRef",
    }

    struct Source {
        name: Text = "name",
        is_optional: bool = "optional",
    }
}

impl Kind for PodInputs {
    const KINDS: &[GroupKind] = &[
        kinds::DAEMON_SET,
        kinds::DEPLOYMENT,
        kinds::JOB,
        kinds::REPLICA_SET,
        kinds::REPLICATION_CONTROLLER,
        kinds::STATEFUL_SET,
    ];
}

impl PodInputs {
    /// Those that are known. What the controller manager puts in every namespace is left out.
    pub fn needed_by(holder: &Object) -> BTreeSet<ObjectRef> {
        let Some(inputs) = PodInputs::parse(holder) else { return BTreeSet::new() };
        let mut named: Vec<(GroupKind, &Text)> = Vec::new();
        let mut sources: Vec<(GroupKind, &Source)> = Vec::new();
        named.extend(inputs.account.iter().map(|name| (kinds::SERVICE_ACCOUNT, name)));
        for volume in inputs.volumes.iter().flatten() {
            named.push((kinds::PERSISTENT_VOLUME_CLAIM, &volume.claim));
            // The scheduler waits for every claim, but the kubelet skips a volume that no container mounts.
            let containers = inputs.init_containers.iter().chain(&inputs.containers).flatten();
            if !containers.flat_map(|container| &container.mounts).any(|mount| mount.name == volume.name) {
                continue;
            }
            if !volume.secret_is_optional {
                named.push((kinds::SECRET, &volume.secret));
            }
            sources.push((kinds::CONFIG_MAP, &volume.config_map));
            for each in &volume.projections {
                sources.extend([(kinds::CONFIG_MAP, &each.config_map), (kinds::SECRET, &each.secret)]);
            }
        }
        for container in inputs.init_containers.iter().chain(&inputs.containers).flatten() {
            for each in &container.imports {
                sources.extend([(kinds::CONFIG_MAP, &each.config_map), (kinds::SECRET, &each.secret)]);
            }
            for each in &container.variables {
                sources.extend([(kinds::CONFIG_MAP, &each.config_map), (kinds::SECRET, &each.secret)]);
            }
        }
        for (kind, source) in sources {
            if !source.is_optional {
                named.push((kind, &source.name));
            }
        }
        named.retain(|(_, name)| !name.is_empty());
        let ids = named.into_iter().map(|(kind, name)| kind.object(&holder.id.namespace, name));
        ids.filter(|id| !is_in_every_namespace(id)).collect()
    }
}
