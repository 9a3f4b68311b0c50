//! kubectl's rules for finding, merging and overriding kubeconfigs.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail};
use kube::Config;
use kube::config::{self, AuthInfo, Kubeconfig, KubeconfigError};
use serde_json::json;

/// Each is what the kubectl flag of that name means, and overrides the kubeconfig.
#[derive(Clone, Default)]
pub struct ConnectionOptions {
    pub kubeconfig: Option<PathBuf>,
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

impl ConnectionOptions {
    /// The context's namespace, for work on files, which must not fail for want of a kubeconfig.
    pub fn context_namespace(&self) -> Option<String> {
        self.chosen_context(&self.load().ok()??).ok()?.1.namespace.filter(|namespace| !namespace.is_empty())
    }

    /// The flag, or else the kubeconfig's current context, if there is such a context.
    pub fn chosen_context_name(&self) -> Option<String> {
        self.chosen_context(&self.load().ok()??).ok()?.0
    }

    /// The name of the context, and how to reach its cluster.
    pub(super) fn resolve(&self) -> Result<(String, Config)> {
        let kubeconfig = self.load()?.filter(|found| !found.clusters.is_empty() || !found.contexts.is_empty());
        let names_a_cluster = self.server.is_some() || self.context.is_some() || self.cluster.is_some();
        if kubeconfig.is_none() && !names_a_cluster {
            if self.kubeconfig.is_some() || std::env::var_os("KUBERNETES_SERVICE_HOST").is_none() {
                bail!("no cluster is configured: set KUBECONFIG or --kubeconfig, read files with -f, or try --demo");
            }
            let mut config = Config::incluster().context("no kubeconfig, and no service account to use instead")?;
            self.override_user(&mut config.auth_info)?;
            return Ok(("in-cluster".into(), config));
        }

        let kubeconfig = kubeconfig.unwrap_or_default();
        let (name, context) = self.chosen_context(&kubeconfig)?;
        let cluster_name = self.cluster.as_ref().unwrap_or(&context.cluster);
        let mut cluster = match kubeconfig.clusters.iter().find(|each| each.name == *cluster_name) {
            Some(named) => named.cluster.clone().unwrap_or_default(),
            None if self.server.is_some() && self.cluster.is_none() => config::Cluster::default(),
            None if cluster_name.is_empty() => {
                bail!("the kubeconfig has no current context: choose one with --context")
            }
            None => bail!("the kubeconfig has no cluster named {cluster_name:?}"),
        };
        let mut user = match self.user.as_ref().or(context.user.as_ref()).filter(|name| !name.is_empty()) {
            Some(name) => match kubeconfig.auth_infos.iter().find(|each| each.name == *name) {
                Some(named) => named.auth_info.clone().unwrap_or_default(),
                None if self.token.is_some() && self.user.is_none() => AuthInfo::default(),
                None => bail!("the kubeconfig has no user named {name:?}"),
            },
            None => AuthInfo::default(),
        };
        self.override_cluster(&mut cluster);
        self.override_user(&mut user)?;
        let name = name.or_else(|| cluster.server.clone()).unwrap_or_default();
        Ok((name, configure(cluster, user, context.namespace)?))
    }

    /// `None` when there is no kubeconfig at all.
    pub fn load(&self) -> Result<Option<Kubeconfig>> {
        if let Some(path) = &self.kubeconfig {
            return read(path).map(Some);
        }
        let paths: Vec<PathBuf> = match std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
            Some(list) => std::env::split_paths(&list).collect(),
            None => std::env::home_dir().map(|home| home.join(".kube").join("config")).into_iter().collect(),
        };
        let mut merged: Option<Kubeconfig> = None;
        for path in paths.iter().filter(|path| path.exists()) {
            merged = Some(merged.unwrap_or_default().merge(read(path)?)?);
        }
        Ok(merged)
    }

    fn chosen_context(&self, kubeconfig: &Kubeconfig) -> Result<(Option<String>, config::Context)> {
        let chosen = self.context.as_ref().filter(|name| !name.is_empty()).or(kubeconfig.current_context.as_ref());
        let Some(name) = chosen else { return Ok((None, config::Context::default())) };
        let named = kubeconfig.contexts.iter().find(|each| each.name == *name);
        let named = named.ok_or_else(|| anyhow!("the kubeconfig has no context named {name:?}"))?;
        Ok((Some(name.clone()), named.context.clone().unwrap_or_default()))
    }

    fn override_cluster(&self, cluster: &mut config::Cluster) {
        if let Some(server) = &self.server {
            (cluster.server, cluster.tls_server_name) = (Some(server.clone()), None);
        }
        if self.certificate_authority.is_some() || self.insecure_skip_tls_verify == Some(true) {
            cluster.certificate_authority.clone_from(&self.certificate_authority);
            (cluster.certificate_authority_data, cluster.insecure_skip_tls_verify) = (None, None);
        }
        cluster.insecure_skip_tls_verify = self.insecure_skip_tls_verify.or(cluster.insecure_skip_tls_verify);
        cluster.tls_server_name = self.tls_server_name.clone().or(cluster.tls_server_name.take());
        cluster.disable_compression = self.disable_compression.or(cluster.disable_compression);
    }

    fn override_user(&self, user: &mut AuthInfo) -> Result<()> {
        if let Some(token) = &self.token {
            user.token = Some(token.as_str().into());
            (user.token_file, user.exec, user.auth_provider) = (None, None, None);
        }
        if let (Some(name), Some(password)) = (&self.username, &self.password) {
            (user.username, user.password) = (Some(name.clone()), Some(password.as_str().into()));
        }
        if let Some(file) = &self.client_certificate {
            (user.client_certificate, user.client_certificate_data) = (Some(file.clone()), None);
        }
        if let Some(file) = &self.client_key {
            (user.client_key, user.client_key_data) = (Some(file.clone()), None);
        }
        user.impersonate = self.as_user.clone().or(user.impersonate.take());
        user.impersonate_uid = self.as_uid.clone().or(user.impersonate_uid.take());
        if !self.as_group.is_empty() {
            user.impersonate_groups = Some(self.as_group.clone());
        }
        for extra in &self.as_user_extra {
            let (key, value) = extra.split_once('=').context("--as-user-extra takes KEY=VALUE")?;
            user.impersonate_user_extra.get_or_insert_default().entry(key.into()).or_default().push(value.into());
        }
        if user.impersonate.is_none() && (!self.as_group.is_empty() || self.as_uid.is_some()) {
            bail!("--as-group and --as-uid need --as");
        }
        // The client sends a token file as it is, and a final newline is not allowed in a header.
        if let Some(token) = user.token_file.as_ref().and_then(|file| std::fs::read_to_string(file).ok())
            && token.trim() != token
        {
            (user.token, user.token_file) = (Some(token.trim().into()), None);
        }
        Ok(())
    }
}

fn read(path: &Path) -> Result<Kubeconfig> {
    let mut kubeconfig = Kubeconfig::read_from(path).map_err(|error| match error {
        // The parser's own message quotes the lines around the fault, tokens included.
        KubeconfigError::Parse(error) => {
            let line = error.location().map_or(1, |location| location.line());
            anyhow!("{}:{line}: not a valid kubeconfig", path.display())
        }
        KubeconfigError::ReadConfig(cause, _) => anyhow!("cannot read the kubeconfig {}: {cause}", path.display()),
        other => anyhow!("{}: {other}", path.display()),
    })?;
    kubeconfig.current_context.take_if(|name| name.is_empty());
    Ok(kubeconfig)
}

fn configure(mut cluster: config::Cluster, user: AuthInfo, namespace: Option<String>) -> Result<Config> {
    if let Some(server) = cluster.server.as_mut().filter(|server| !server.contains("://")) {
        server.insert_str(0, "https://");
    }
    let mut kubeconfig: Kubeconfig = serde_json::from_value(json!({
        "current-context": "chosen",
        "contexts": [{"name": "chosen", "context": {
            "cluster": "chosen", "user": "chosen", "namespace": namespace.filter(|name| !name.is_empty()),
        }}],
        "clusters": [{"name": "chosen", "cluster": cluster}],
        "users": [{"name": "chosen"}],
    }))?;
    if let Some(named) = kubeconfig.auth_infos.first_mut() {
        named.auth_info = Some(user);
    }
    let mut config = Config::try_from(kubeconfig).map_err(|error| anyhow!("cannot use the kubeconfig: {error}"))?;

    let host = config.cluster_url.host().unwrap_or_default().trim_matches(['[', ']']);
    let is_local = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
    // As for kubectl: NO_PROXY does not apply to the kubeconfig's proxy, nor the environment's proxy to this machine.
    let proxy = match cluster.proxy_url.filter(|url| !url.is_empty()) {
        Some(url) => Some(url),
        None => config.proxy_url.as_ref().filter(|_| !is_local).map(ToString::to_string),
    };
    let proxy = proxy.map(|url| if url.contains("://") { url } else { format!("http://{url}") });
    config.proxy_url = proxy.map(|url| url.parse()).transpose().context("the proxy's address is not a URL")?;
    // Without a network in between, compressing costs the server more time than it saves.
    config.disable_compression = cluster.disable_compression.unwrap_or(is_local && config.proxy_url.is_none());
    if config.cluster_url.scheme_str() == Some("http") && !is_local {
        // Credentials never cross a network in the clear.
        let user = &mut config.auth_info;
        (user.token, user.token_file, user.password, user.exec, user.auth_provider) = (None, None, None, None, None);
    }
    Ok(config)
}
