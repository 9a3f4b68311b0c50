//! kubectl's connection flags.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{OsStringValueParser, TypedValueParser};

use crate::cli::duration;
use crate::source::ConnectionOptions;

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Connection, as for kubectl")]
pub struct ConnectionFlags {
    /// The kubeconfig file to use, instead of those in KUBECONFIG or ~/.kube/config
    #[arg(long, global = true, value_name = "FILE", value_parser = OsStringValueParser::new().map(PathBuf::from))]
    pub kubeconfig: Option<PathBuf>,
    /// The preferences that say which credential plugins may run, instead of KUBERC or ~/.kube/kuberc
    #[arg(long, global = true, value_name = "FILE")]
    pub kuberc: Option<PathBuf>,
    /// The kubeconfig context to use
    #[arg(long, global = true, value_name = "NAME")]
    pub context: Option<String>,
    /// The kubeconfig cluster to use
    #[arg(id = "kubeconfig-cluster", long = "cluster", global = true, value_name = "NAME")]
    pub cluster: Option<String>,
    /// The kubeconfig user to use
    #[arg(id = "kubeconfig-user", long = "user", global = true, value_name = "NAME")]
    pub user: Option<String>,
    /// The address of the API server
    #[arg(short, long, global = true, value_name = "URL")]
    pub server: Option<String>,
    /// A bearer token for the API server
    #[arg(long, global = true)]
    pub token: Option<String>,
    /// The user to impersonate
    #[arg(long = "as", global = true, value_name = "USER")]
    pub as_user: Option<String>,
    /// A group to impersonate; can be repeated
    #[arg(long, global = true, value_name = "GROUP")]
    pub as_group: Vec<String>,
    /// The UID to impersonate
    #[arg(long, global = true, value_name = "UID")]
    pub as_uid: Option<String>,
    /// An extra of the user to impersonate; can be repeated
    #[arg(long, global = true, value_name = "KEY=VALUE")]
    pub as_user_extra: Vec<String>,
    /// The certificate of the server's authority
    #[arg(long, global = true, value_name = "FILE")]
    pub certificate_authority: Option<String>,
    /// A client certificate for TLS
    #[arg(long, global = true, value_name = "FILE")]
    pub client_certificate: Option<String>,
    /// The client certificate's key
    #[arg(long, global = true, value_name = "FILE")]
    pub client_key: Option<String>,
    /// Do not check the server's certificate
    #[arg(long, global = true, value_name = "BOOL")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true", hide_possible_values = true)]
    pub insecure_skip_tls_verify: Option<bool>,
    /// The name to check the server's certificate against
    #[arg(long, global = true, value_name = "NAME")]
    pub tls_server_name: Option<String>,
    /// How long to wait for one request, such as 5s or 1m
    #[arg(long, global = true, value_name = "DURATION", value_parser = duration::timeout)]
    pub request_timeout: Option<Duration>,
    /// Do not ask for compressed answers
    #[arg(long, global = true, value_name = "BOOL")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true", hide_possible_values = true)]
    pub disable_compression: Option<bool>,
    /// Accepted for kubectl's sake; nothing is cached
    #[arg(long = "cache-dir", global = true, hide = true)]
    pub _cache_dir: Option<PathBuf>,
    #[arg(long, global = true, hide = true)]
    pub username: Option<String>,
    #[arg(long, global = true, hide = true)]
    pub password: Option<String>,
}

impl ConnectionFlags {
    /// For another context of the same kubeconfig. Flags that describe one server or user do not carry over.
    pub fn for_context(&self, context: &str) -> ConnectionFlags {
        ConnectionFlags {
            kubeconfig: self.kubeconfig.clone(),
            kuberc: self.kuberc.clone(),
            context: Some(context.to_owned()),
            request_timeout: self.request_timeout,
            ..ConnectionFlags::default()
        }
    }

    /// A flag that describes one server or one user of it. A credential above all must not be sent to every cluster.
    pub fn flag_for_one_context(&self) -> Option<&'static str> {
        let options = self.options();
        let flags = [
            ("--context", options.context.is_some()),
            ("--cluster", options.cluster.is_some()),
            ("--user", options.user.is_some()),
            ("--server", options.server.is_some()),
            ("--token", options.token.is_some()),
            ("--username", options.username.is_some()),
            ("--password", options.password.is_some()),
            ("--client-certificate", options.client_certificate.is_some()),
            ("--client-key", options.client_key.is_some()),
            ("--certificate-authority", options.certificate_authority.is_some()),
            ("--tls-server-name", options.tls_server_name.is_some()),
            ("--insecure-skip-tls-verify", options.insecure_skip_tls_verify == Some(true)),
        ];
        flags.into_iter().find(|(_, is_given)| *is_given).map(|(flag, _)| flag)
    }

    /// To kubectl, a flag with an empty value is one that was not given.
    pub fn options(&self) -> ConnectionOptions {
        let given = |flag: Option<String>| flag.filter(|text| !text.is_empty());
        let flags = self.clone();
        ConnectionOptions {
            kubeconfig: flags.kubeconfig.filter(|path| !path.as_os_str().is_empty()),
            kuberc: flags.kuberc,
            context: given(flags.context),
            cluster: given(flags.cluster),
            user: given(flags.user),
            server: given(flags.server),
            token: given(flags.token),
            as_user: given(flags.as_user),
            as_group: flags.as_group,
            as_uid: given(flags.as_uid),
            as_user_extra: flags.as_user_extra,
            certificate_authority: given(flags.certificate_authority),
            client_certificate: given(flags.client_certificate),
            client_key: given(flags.client_key),
            insecure_skip_tls_verify: flags.insecure_skip_tls_verify,
            tls_server_name: given(flags.tls_server_name),
            request_timeout: flags.request_timeout,
            disable_compression: flags.disable_compression,
            username: given(flags.username),
            password: given(flags.password),
        }
    }
}
