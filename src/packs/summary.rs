//! What one pack knows, and from where: the body of `explain packs`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Pack;
use super::deletion::Controller;
use super::webhooks::{Field, Moment, Signs};
use crate::model::{GroupKind, Labels};

/// Where a pack's entries were read.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    /// A repository as `OWNER/NAME` on GitHub, or any address.
    pub from: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.from)?;
        if let Some(revision) = &self.revision {
            write!(f, " at {revision}")?;
        }
        if let Some(note) = &self.note {
            write!(f, " ({note})")?;
        }
        Ok(())
    }
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub name: String,
    /// `None` for a built-in pack.
    pub file: Option<String>,
    pub sources: Vec<Source>,
    pub workloads: Vec<Workloads>,
    pub finalizers: BTreeSet<String>,
    /// The kinds whose deletion it orders, prunes, pauses or confirms.
    pub ordered_kinds: BTreeSet<GroupKind>,
    pub installers: Vec<String>,
    /// Which of `locks`, `dependencies` and `orders` it knows an installer to wait for.
    pub installation: Vec<&'static str>,
    pub webhooks: Vec<WebhookProgram>,
    pub enforcers: Vec<String>,
    pub destroys: Vec<Destroys>,
    /// What it adds to the model of a start, in words.
    pub startup: Vec<String>,
    /// The kinds of which it names fields.
    pub read_kinds: BTreeSet<GroupKind>,
}

/// How a program's workloads are recognised.
#[derive(Debug, PartialEq, Serialize)]
pub struct Workloads {
    pub program: String,
    pub names: Vec<String>,
    pub labels: Vec<Labels>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WebhookProgram {
    pub program: String,
    pub configurations: Signs,
    pub registers: bool,
    pub rewrites: Option<Moment>,
    /// Empty for all.
    pub rewritten_fields: Vec<Field>,
    pub settings: BTreeMap<Field, String>,
    /// The webhooks that a check of files assumes.
    pub assumes: BTreeSet<String>,
}

#[derive(Debug, Serialize)]
pub struct Destroys {
    pub kinds: Vec<GroupKind>,
    pub finalizers: Vec<String>,
    pub what: String,
    /// Whether that depends on the object's fields.
    pub conditional: bool,
}

impl Summary {
    pub(super) fn of(pack: &Pack, file: Option<&str>) -> Summary {
        let deletion = &pack.deletion;
        let mut ordered_kinds: BTreeSet<GroupKind> = BTreeSet::new();
        ordered_kinds.extend(deletion.references.iter().flat_map(|each| each.from.iter().chain(&each.to)).cloned());
        ordered_kinds.extend(deletion.prunes.iter().flat_map(|each| &each.kinds).cloned());
        ordered_kinds.extend(deletion.pauses.iter().flat_map(|each| &each.kinds).cloned());
        ordered_kinds.extend(deletion.confirmations.iter().flat_map(|each| &each.kinds).cloned());
        ordered_kinds.extend(deletion.aliases.iter().map(|each| each.kind.clone()));
        let mut installers: Vec<String> = pack.ownership.installers.iter().map(|each| each.title.clone()).collect();
        installers.extend(pack.ownership.reconcilers.iter().map(|each| each.title.clone()));
        let mut destroys = Vec::new();
        for each in &pack.destroys {
            let (kinds, finalizers, what) = (each.kinds.clone(), each.finalizers.clone(), each.what.clone());
            destroys.push(Destroys { kinds, finalizers, what, conditional: !each.when.is_empty() });
        }
        Summary {
            name: pack.name.clone(),
            file: file.map(str::to_owned),
            sources: pack.sources.clone(),
            workloads: workloads(pack),
            finalizers: deletion.finalizers.iter().flat_map(|each| &each.names).cloned().collect(),
            ordered_kinds,
            installers,
            installation: installation(pack),
            webhooks: webhook_programs(pack),
            enforcers: pack.webhooks.enforcers.iter().map(|each| each.name.clone()).collect(),
            destroys,
            startup: startup(pack),
            read_kinds: pack.fields.iter().flat_map(|each| &each.kinds).cloned().collect(),
        }
    }
}

fn workloads(pack: &Pack) -> Vec<Workloads> {
    let of_finalizers = pack.deletion.finalizers.iter().filter_map(|each| each.controller.as_ref());
    let controllers = of_finalizers.chain(pack.webhooks.programs.iter().map(|each| &each.by));
    let mut all: Vec<Workloads> = Vec::new();
    let mut add = |program: &String, names: &Vec<String>, labels: &Vec<Labels>| {
        let each = Workloads { program: program.clone(), names: names.clone(), labels: labels.clone() };
        let is_recognisable = !names.is_empty() || !labels.is_empty();
        if is_recognisable && !all.contains(&each) {
            all.push(each);
        }
    };
    for Controller { name, workloads, labels, .. } in controllers {
        add(name, workloads, labels);
    }
    for injector in &pack.startup.ca_injectors {
        add(&injector.name, &injector.workloads, &injector.pod_labels);
    }
    all
}

fn webhook_programs(pack: &Pack) -> Vec<WebhookProgram> {
    let mut programs = Vec::new();
    for program in &pack.webhooks.programs {
        programs.push(WebhookProgram {
            program: program.by.name.clone(),
            configurations: program.configurations.clone(),
            registers: program.registers,
            rewrites: program.rewrites.as_ref().map(|rewrites| rewrites.when),
            rewritten_fields: program.rewrites.iter().flat_map(|rewrites| rewrites.fields.clone()).collect(),
            settings: program.settings.clone(),
            assumes: program.assumes.iter().map(|template| template.name().to_owned()).collect(),
        });
    }
    programs
}

fn installation(pack: &Pack) -> Vec<&'static str> {
    let section = &pack.installation;
    let sizes = [
        ("locks", section.locks.len()),
        ("dependencies", section.dependencies.len()),
        ("orders", section.orders.len()),
    ];
    sizes.into_iter().filter(|(_, size)| *size > 0).map(|(name, _)| name).collect()
}

fn startup(pack: &Pack) -> Vec<String> {
    let startup = &pack.startup;
    let mut known: Vec<String> = Vec::new();
    known.extend(startup.infrastructure.iter().flat_map(|each| &each.names).map(|name| format!("workload {name}")));
    known.extend(startup.ca_injectors.iter().map(|each| format!("annotation {}", each.annotation)));
    known.extend(startup.host_annotations.iter().map(|key| format!("annotation {key}")));
    known.extend(startup.taints.iter().map(|taint| format!("taint {}", taint.key)));
    known.extend(startup.csi_drivers.iter().map(|driver| format!("CSI driver {}", driver.name)));
    let autoscalers = startup.autoscalers.iter().flat_map(|each| &each.workloads);
    known.extend(autoscalers.map(|name| format!("node autoscaler {name}")));
    known.extend(startup.roles.iter().map(|role| format!("label {}={}", role.key, role.value)));
    known
}
