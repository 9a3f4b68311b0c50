//! kubectl's rules for choosing from a kubeconfig, and for overriding it with flags.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail};
use http::Uri;

use super::kubeconfig::{ClusterEntry, ContextEntry, Kubeconfig, Pem, UserEntry};
use super::proxy::{self, Proxy};
use crate::model::redact;

/// Each is what the kubectl flag of that name means, and overrides the kubeconfig. None holds an empty string.
#[derive(Clone, Default)]
pub struct ConnectionOptions {
    pub kubeconfig: Option<PathBuf>,
    pub kuberc: Option<PathBuf>,
    pub context: Option<String>,
    pub cluster: Option<String>,
    pub user: Option<String>,
    pub server: Option<String>,
    pub token: Option<String>,
    pub as_user: Option<String>,
    pub as_group: Vec<String>,
    pub as_uid: Option<String>,
    pub as_user_extra: Vec<String>,
    pub certificate_authority: Option<String>,
    pub client_certificate: Option<String>,
    pub client_key: Option<String>,
    pub insecure_skip_tls_verify: Option<bool>,
    pub tls_server_name: Option<String>,
    pub request_timeout: Option<Duration>,
    pub disable_compression: Option<bool>,
    pub username: Option<String>,
    pub password: Option<String>,
}

/// One server, and who to be there.
pub(super) struct Target {
    /// The context's name, or what stands for it.
    pub context: String,
    pub namespace: String,
    pub server: Uri,
    pub proxy: Option<Proxy>,
    pub cluster: ClusterEntry,
    pub user: UserEntry,
}

impl ConnectionOptions {
    /// It is empty when there is no kubeconfig at all.
    pub fn load(&self) -> Result<Kubeconfig> {
        Kubeconfig::load(self.kubeconfig.as_deref())
    }

    /// The context's namespace, for work on files, which must not fail for want of a kubeconfig.
    pub fn context_namespace(&self) -> Option<String> {
        self.chosen_context(&self.load().ok()?).ok()?.1.namespace
    }

    /// The flag, or else the kubeconfig's current context, if there is such a context.
    pub fn chosen_context_name(&self) -> Option<String> {
        self.chosen_context(&self.load().ok()?).ok()?.0
    }

    pub(super) fn resolve(&self, kubeconfig: &Kubeconfig) -> Result<Target> {
        let names_a_cluster = self.server.is_some() || self.context.is_some() || self.cluster.is_some();
        if kubeconfig.clusters.is_empty() && kubeconfig.contexts.is_empty() && !names_a_cluster {
            return self.in_cluster();
        }
        let (name, context) = self.chosen_context(kubeconfig)?;
        let cluster = self.override_cluster(self.chosen_cluster(kubeconfig, &context)?);
        let address = cluster.server.as_deref().context("the kubeconfig's cluster has no server")?;
        let server = server_url(address)?;
        let proxy = proxy::choose(cluster.proxy_url.as_deref(), &server)?;
        let user = if server.scheme_str() == Some("https") {
            self.override_user(self.chosen_user(kubeconfig, &context)?)?
        } else {
            let user = self.override_user(self.chosen_user(kubeconfig, &context).unwrap_or_default())?;
            let anonymous = UserEntry { impersonation: user.impersonation, ..UserEntry::default() };
            // No credential crosses a network in the clear. A relay on this machine may need the token to pass on.
            if proxy.is_none() && proxy::is_this_machine(&server) {
                UserEntry { token: user.token, token_file: user.token_file, ..anonymous }
            } else {
                anonymous
            }
        };
        Ok(Target {
            context: name.unwrap_or_else(|| redact::link(address)),
            namespace: context.namespace.unwrap_or_else(|| "default".into()),
            proxy,
            server,
            cluster,
            user,
        })
    }

    fn in_cluster(&self) -> Result<Target> {
        if self.kubeconfig.is_some() || std::env::var_os("KUBERNETES_SERVICE_HOST").is_none() {
            bail!("no cluster is configured: set KUBECONFIG or --kubeconfig, read files with -f, or try --demo");
        }
        let pod = kube::Config::incluster().context("no kubeconfig, and no service account to use instead")?;
        let cluster = ClusterEntry { authority: pod.root_cert_file.map(Pem::File), ..ClusterEntry::default() };
        let user = UserEntry { token_file: pod.auth_info.token_file.map(PathBuf::from), ..UserEntry::default() };
        Ok(Target {
            context: "in-cluster".into(),
            namespace: pod.default_namespace,
            server: pod.cluster_url,
            proxy: None,
            cluster: self.override_cluster(cluster),
            user: self.override_user(user)?,
        })
    }

    fn chosen_context(&self, kubeconfig: &Kubeconfig) -> Result<(Option<String>, ContextEntry)> {
        let Some(name) = self.context.as_ref().or(kubeconfig.current_context.as_ref()) else {
            return Ok((None, ContextEntry::default()));
        };
        match kubeconfig.contexts.get(name) {
            Some(context) => Ok((Some(name.clone()), context.clone())),
            None => bail!("the kubeconfig has no context named {name:?}"),
        }
    }

    fn chosen_cluster(&self, kubeconfig: &Kubeconfig, context: &ContextEntry) -> Result<ClusterEntry> {
        let name = self.cluster.as_ref().or(context.cluster.as_ref());
        match (name.and_then(|name| kubeconfig.clusters.get(name)), name) {
            (Some(cluster), _) => Ok(cluster.clone()),
            (None, _) if self.server.is_some() && self.cluster.is_none() => Ok(ClusterEntry::default()),
            (None, Some(name)) => bail!("the kubeconfig has no cluster named {name:?}"),
            (None, None) if self.context.is_some() || kubeconfig.current_context.is_some() => {
                bail!("the context names no cluster")
            }
            (None, None) => bail!("the kubeconfig has no current context: choose one with --context"),
        }
    }

    fn chosen_user(&self, kubeconfig: &Kubeconfig, context: &ContextEntry) -> Result<UserEntry> {
        let Some(name) = self.user.as_ref().or(context.user.as_ref()) else { return Ok(UserEntry::default()) };
        let has_credentials = self.token.is_some() || self.client_certificate.is_some() || self.username.is_some();
        match kubeconfig.users.get(name) {
            Some(user) => Ok(user.clone()),
            None if has_credentials && self.user.is_none() => Ok(UserEntry::default()),
            None => bail!("the kubeconfig has no user named {name:?}"),
        }
    }

    fn override_cluster(&self, mut cluster: ClusterEntry) -> ClusterEntry {
        if let Some(server) = &self.server {
            cluster.server = Some(server.clone());
            cluster.tls_server_name = None;
        }
        if self.certificate_authority.is_some() || self.insecure_skip_tls_verify == Some(true) {
            cluster.authority = self.certificate_authority.as_ref().map(|file| Pem::File(file.into()));
            cluster.skips_verification = false;
        }
        cluster.skips_verification = self.insecure_skip_tls_verify.unwrap_or(cluster.skips_verification);
        cluster.tls_server_name = self.tls_server_name.clone().or(cluster.tls_server_name);
        cluster.disable_compression = self.disable_compression.or(cluster.disable_compression);
        cluster
    }

    fn override_user(&self, mut user: UserEntry) -> Result<UserEntry> {
        if let Some(token) = &self.token {
            user.token = Some(token.clone());
            user.token_file = None;
            user.auth_provider = None;
        }
        user.username = self.username.clone().or(user.username);
        user.password = self.password.clone().or(user.password);
        if let Some(file) = &self.client_certificate {
            user.certificate = Some(Pem::File(file.into()));
        }
        if let Some(file) = &self.client_key {
            user.key = Some(Pem::File(file.into()));
        }

        let other = &mut user.impersonation;
        other.user = self.as_user.clone().or(other.user.take());
        other.uid = self.as_uid.clone().or(other.uid.take());
        if !self.as_group.is_empty() {
            other.groups.clone_from(&self.as_group);
        }
        for extra in &self.as_user_extra {
            let (key, value) = extra.split_once('=').context("--as-user-extra takes KEY=VALUE")?;
            other.extra.push((key.into(), value.into()));
        }
        if other.user.is_none() && (!other.groups.is_empty() || other.uid.is_some() || !other.extra.is_empty()) {
            bail!("--as-group, --as-uid and --as-user-extra need --as");
        }
        Ok(user)
    }
}

/// To kubectl, an address without a scheme is plain HTTP, such as `localhost:8001` for `kubectl proxy`. That cannot be
/// what is meant on the ports of TLS, such as 443 and 6443.
fn server_url(address: &str) -> Result<Uri> {
    let invalid = || anyhow!("the server's address {:?} is not an http or https URL", redact::link(address));
    let mut url: Uri = address.parse().map_err(|_| invalid())?;
    if url.scheme().is_none() {
        let scheme = if url.port_u16().is_some_and(|port| port % 1000 != 443) { "http" } else { "https" };
        url = format!("{scheme}://{address}").parse().map_err(|_| invalid())?;
    }
    // `Uri` takes a port that is no number for the default one.
    if !matches!(url.scheme_str(), Some("http" | "https")) || url::Url::parse(&url.to_string()).is_err() {
        return Err(invalid());
    }
    Ok(url)
}
