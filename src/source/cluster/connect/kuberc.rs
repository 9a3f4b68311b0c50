//! The policy on credential plugins in kuberc, kubectl's file of preferences. A kubeconfig can name any program, and
//! whoever has forbidden kubectl to run it has not meant to allow kubectl's plugins.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};

use super::kubeconfig::documents;
use crate::model::Json;

/// `named` is the flag `--kuberc`. `is_meant` tells whether an entry of the allowlist stands for `command`.
pub fn permit(command: &Path, named: Option<&Path>, is_meant: impl Fn(&Path) -> bool) -> Result<()> {
    let Some(file) = location(named) else { return Ok(()) };
    let documents = documents(&file, "kuberc").context("cannot tell whether credential plugins are allowed")?;
    // A file may hold a document for each version of kubectl, and those of older versions have no policy.
    let Some(preference) = documents
        .iter()
        .find(|each| !each.at("credentialPluginPolicy").is_null() || !each.at("credentialPluginAllowlist").is_null())
    else {
        return Ok(());
    };
    let (command, file) = (command.display(), file.display());
    match preference.text("credentialPluginPolicy").unwrap_or_default() {
        "" | "AllowAll" if preference.at("credentialPluginAllowlist").is_null() => Ok(()),
        "" | "AllowAll" => bail!("{file} has a credentialPluginAllowlist, which needs the policy Allowlist"),
        "DenyAll" => bail!("the credential plugin {command} is not allowed: the policy in {file} is DenyAll"),
        "Allowlist" => {
            // kubectl 1.35 calls the field `name`, and later releases `command`.
            let entries = preference.list("credentialPluginAllowlist").iter();
            let mut allowed = entries.filter_map(|entry| entry.text("command").or(entry.text("name")));
            if !allowed.any(|entry| is_meant(Path::new(entry))) {
                bail!("the credential plugin {command} is not allowed: it is not on the allowlist in {file}");
            }
            Ok(())
        }
        other => bail!("{file} has the unknown credentialPluginPolicy {other:?}"),
    }
}

/// `None` if preferences are switched off, or if none are named and the usual file does not exist.
fn location(named: Option<&Path>) -> Option<PathBuf> {
    if let Some(path) = named {
        return Some(path.to_owned());
    }
    if std::env::var("KUBECTL_KUBERC").is_ok_and(|gate| gate.eq_ignore_ascii_case("false")) {
        return None;
    }
    match std::env::var_os("KUBERC").filter(|path| !path.is_empty()) {
        Some(path) if path == "off" => None,
        Some(path) => Some(path.into()),
        None => std::env::home_dir().map(|home| home.join(".kube").join("kuberc")).filter(|path| path.exists()),
    }
}
