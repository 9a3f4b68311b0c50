//! Owners as users write them: `KIND/NAME`, or `KIND/NAMESPACE/NAME`.

use std::fmt;
use std::str::FromStr;

use super::{Case, Owner};
use crate::model::Catalog;
use crate::model::names::is_label_value;
use crate::model::prose::listing;
use crate::packs::ownership::{Installer, Ownership};

/// An empty part fits anything.
#[derive(Clone, Debug)]
pub struct Handle {
    kind: String,
    namespace: String,
    name: String,
}

/// Why an owner cannot be given objects.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadRecipient(String);

impl FromStr for Handle {
    type Err = String;

    fn from_str(text: &str) -> Result<Handle, String> {
        let (kind, namespace, name) = match text.split('/').collect::<Vec<&str>>()[..] {
            ref parts if parts.contains(&"") => return Err("a part of KIND/NAME is empty".into()),
            [name] => ("", "", name),
            [kind, name] => (kind, "", name),
            [kind, namespace, name] => (kind, namespace, name),
            _ => return Err("write KIND/NAME, or KIND/NAMESPACE/NAME".into()),
        };
        // `kubectl get -o name` adds the group.
        let kind = kind.split('.').next().unwrap_or_default();
        Ok(Handle { kind: kind.into(), namespace: namespace.into(), name: name.into() })
    }
}

impl fmt::Display for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<&str> = [&self.kind, &self.namespace, &self.name].map(String::as_str).into();
        f.write_str(&parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<&str>>().join("/"))
    }
}

impl Handle {
    pub fn names(&self, owner: &Owner) -> bool {
        (owner.installer.is_called(&self.kind) || self.fits_kind(&owner.kind))
            && self.fits(&owner.namespace, &owner.name)
    }

    pub fn claims(&self, case: &Case) -> bool {
        case.claims.iter().flat_map(|claim| claim.owners()).any(|owner| self.names(owner)) || self.controls(case)
    }

    pub fn controls(&self, case: &Case) -> bool {
        case.controller.as_ref().is_some_and(|id| self.fits_kind(&id.kind) && self.fits(&id.namespace, &id.name))
    }

    fn fits_kind(&self, kind: &str) -> bool {
        self.kind.is_empty() || self.kind.eq_ignore_ascii_case(kind)
    }

    fn fits(&self, namespace: &str, name: &str) -> bool {
        self.name == name && (self.namespace.is_empty() || self.namespace == namespace)
    }

    /// The owner to hand an object to.
    pub fn recipient(
        &self,
        ownership: &Ownership,
        catalog: &Catalog,
        default_namespace: &str,
    ) -> Result<Owner, BadRecipient> {
        let called = || ownership.installers.iter().filter(|installer| installer.is_called(&self.kind));
        let Some(installer) = called().find(|installer| installer.hand_over) else {
            let possible = ownership.installers.iter().filter(|installer| installer.hand_over);
            let forms = listing(possible.map(|installer| format!("{}/NAME", installer.owner_kind())), usize::MAX);
            return Err(BadRecipient(format!("objects cannot be handed to {self}; the possible owners are {forms}")));
        };
        let is_served = |other: &Installer| other.kind.as_ref().is_some_and(|kind| catalog.get(kind).is_some());
        if let Some(other) = called().find(|other| *other != installer && is_served(other)) {
            let (title, kind) = (&installer.title, installer.owner_kind());
            return Err(BadRecipient(format!(
                "{self} may be a {}, which takes no hand-over; for a {title}, write {kind}/{}",
                other.title, self.name
            )));
        }
        if !self.namespace.is_empty() && !installer.is_namespaced() {
            return Err(BadRecipient(format!(
                "a {} has no namespace: write {}/{}",
                installer.title, self.kind, self.name
            )));
        }
        let namespace = if self.namespace.is_empty() { default_namespace } else { &self.namespace };
        if let Some(wrong) = [&self.name, namespace].into_iter().find(|part| !is_label_value(part)) {
            return Err(BadRecipient(format!(
                "{wrong:?} cannot name an owner: use at most 63 letters, digits, '-', '_' and '.'"
            )));
        }
        Ok(Owner::new(installer, namespace, &self.name))
    }
}
