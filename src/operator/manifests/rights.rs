//! The operator's RBAC rules.
//!
//! RBAC cannot say "everything but Secrets", and `get` on a wildcard includes `pods/exec` and `nodes/proxy`. So every
//! resource is named.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use serde_json::{Value, json};

use crate::model::{Catalog, GroupKind, Object, Resource, Text, kinds};
use crate::operator::NAME;
use crate::operator::ledger::LEDGER;
use crate::source::{Intake, is_scanned};

/// `PLURAL.GROUP`, or `PLURAL` in the core group. Either may be `*`.
#[derive(Clone, Debug)]
pub struct Readable {
    group: String,
    plural: String,
}

impl FromStr for Readable {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Readable, Self::Err> {
        let (plural, group) = text.split_once('.').unwrap_or((text, ""));
        let is_name = |part: &str| part == "*" || part.split('.').all(crate::model::names::is_dns_label);
        let is_valid = is_name(plural) && (!text.contains('.') || is_name(group));
        let readable = is_valid.then(|| Readable { group: group.to_owned(), plural: plural.to_owned() });
        readable.ok_or("expected a plural and a group, such as widgets.example.com or '*.example.com'")
    }
}

impl Readable {
    pub fn includes_secrets(&self) -> bool {
        ["", "*"].contains(&self.group.as_str()) && ["secrets", "*"].contains(&self.plural.as_str())
    }
}

/// Also kinds such as Gardener's InternalSecret.
pub fn holds_secrets(kind: &GroupKind) -> bool {
    kind.kind.ends_with("Secret")
}

/// The built-in kinds, and those that a cluster was seen to serve. Where none was asked, the kinds that packs have the
/// operator read stand in for the latter.
pub fn known_resources(intake: &Intake, served: Option<&Catalog>) -> Vec<Resource> {
    let mut catalog = Catalog::builtin();
    let packs = intake.packs();
    let referring = packs.deletion.references.iter().flat_map(|rule| rule.from.iter().chain(&rule.to));
    let read = packs.fields.iter().filter(|fields| !fields.for_manifests).flat_map(|fields| &fields.kinds);
    for kind in read.chain(referring) {
        if served.is_none() && catalog.get(kind).is_none() && kind.kind != "*" && kind.group != "*" {
            catalog.insert(Resource::guessed_from(&Object::new(kind.object("", ""), Text::EMPTY)));
        }
    }
    served.into_iter().flat_map(Catalog::iter).for_each(|resource| catalog.insert(resource.clone()));
    // Without discovery, nothing else tells that these are never read.
    let is_read = |resource: &&Resource| is_scanned(resource, intake) && resource.kind.kind != "ComponentStatus";
    catalog.iter().filter(is_read).cloned().collect()
}

pub fn cluster_rules(resources: &[Resource], further: &[Readable], guards: bool) -> Vec<Value> {
    let mut by_group: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    let known = resources.iter().map(|each| (each.kind.group.as_str(), each.plural.as_str()));
    for (group, plural) in known.chain(further.iter().map(|each| (each.group.as_str(), each.plural.as_str()))) {
        by_group.entry(group).or_default().insert(plural);
    }
    let read =
        |(group, plurals)| json!({"apiGroups": [group], "resources": plurals, "verbs": ["get", "list", "watch"]});
    let mut rules: Vec<Value> = by_group.into_iter().map(read).collect();
    rules.push(json!({"apiGroups": ["events.k8s.io"], "resources": ["events"], "verbs": ["create"]}));
    if guards {
        rules.push(named(&kinds::VALIDATING_WEBHOOKS, "validatingwebhookconfigurations", NAME, &["patch"]));
    }
    rules
}

/// Both are written by server-side apply, for which even `create` can be limited to a name.
pub fn namespace_rules() -> Vec<Value> {
    let verbs = ["create", "patch"];
    vec![named(&kinds::LEASE, "leases", NAME, &verbs), named(&kinds::CONFIG_MAP, "configmaps", LEDGER, &verbs)]
}

fn named(kind: &GroupKind, plural: &str, name: &str, verbs: &[&str]) -> Value {
    json!({"apiGroups": [kind.group], "resources": [plural], "resourceNames": [name], "verbs": verbs})
}
