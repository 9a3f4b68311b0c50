//! The value of `--release`.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result};

use crate::model::names::{is_dns_label, is_label_value};
use crate::ownership::Owner;
use crate::packs::Packs;

#[derive(Clone)]
pub struct ReleaseName {
    namespace: Option<String>,
    name: String,
}

impl FromStr for ReleaseName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<ReleaseName, Self::Err> {
        let (namespace, name) = text.split_once('/').map_or((None, text), |(namespace, name)| (Some(namespace), name));
        if name.is_empty() || !is_label_value(name) || namespace.is_some_and(|namespace| !is_dns_label(namespace)) {
            return Err("write a release as NAME or NAMESPACE/NAME");
        }
        Ok(ReleaseName { namespace: namespace.map(str::to_owned), name: name.to_owned() })
    }
}

impl fmt::Display for ReleaseName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{namespace}/{}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

impl ReleaseName {
    pub fn owner(&self, packs: &Packs, default_namespace: &str) -> Result<Owner> {
        let installer = packs.ownership.installers.iter().find(|installer| installer.is_called("release"));
        let installer =
            installer.context("--release needs an installer with the alias `release`, and no pack has one")?;
        Ok(Owner::new(installer, self.namespace.as_deref().unwrap_or(default_namespace), &self.name))
    }
}
