//! Kubeconfig files, read and merged as kubectl does.
//!
//! To kubectl, an empty string and a null are the same as a missing field, and only the entries in use must make sense.
//! So nothing is judged here: a file that is YAML can be loaded.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context as _, Result, anyhow, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, NonFiniteFloatPolicy};

use crate::model::Json;

/// The extension of a cluster that is handed to a credential plugin.
const PLUGIN_EXTENSION: &str = "client.authentication.k8s.io/exec";

#[derive(Default)]
pub struct Kubeconfig {
    pub(super) current_context: Option<String>,
    pub(super) contexts: BTreeMap<String, ContextEntry>,
    pub(super) clusters: BTreeMap<String, ClusterEntry>,
    pub(super) users: BTreeMap<String, UserEntry>,
}

#[derive(Clone, Default)]
pub(super) struct ContextEntry {
    pub cluster: Option<String>,
    pub user: Option<String>,
    pub namespace: Option<String>,
}

#[derive(Clone, Default)]
pub(super) struct ClusterEntry {
    pub server: Option<String>,
    pub authority: Option<Pem>,
    pub skips_verification: bool,
    pub tls_server_name: Option<String>,
    pub proxy_url: Option<String>,
    pub disable_compression: Option<bool>,
    pub plugin_config: Option<Value>,
}

#[derive(Clone, Default)]
pub(super) struct UserEntry {
    pub certificate: Option<Pem>,
    pub key: Option<Pem>,
    pub token: Option<String>,
    pub token_file: Option<PathBuf>,
    pub username: Option<String>,
    pub password: Option<String>,
    pub exec: Option<ExecEntry>,
    pub auth_provider: Option<AuthProvider>,
    pub impersonation: Impersonation,
}

#[derive(Clone, Default)]
pub(super) struct Impersonation {
    pub user: Option<String>,
    pub uid: Option<String>,
    pub groups: Vec<String>,
    /// A key may occur several times.
    pub extra: Vec<(String, String)>,
}

#[derive(Clone)]
pub(super) struct ExecEntry {
    pub api_version: Option<String>,
    pub command: PathBuf,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub install_hint: Option<String>,
    pub is_never_interactive: bool,
    pub wants_cluster_info: bool,
}

#[derive(Clone)]
pub(super) struct AuthProvider {
    pub name: String,
    pub config: Vec<(String, String)>,
}

/// Certificates or a key.
#[derive(Clone)]
pub(super) enum Pem {
    Base64(String),
    File(PathBuf),
}

impl Pem {
    /// `what` names it in errors, which never quote it.
    pub fn read(&self, what: &str) -> Result<Vec<u8>> {
        match self {
            Pem::File(path) => fs::read(path).with_context(|| format!("cannot read the {what} {}", path.display())),
            Pem::Base64(text) => {
                let unwrapped: String = text.split_whitespace().collect();
                BASE64_STANDARD.decode(unwrapped).map_err(|_| anyhow!("the kubeconfig's {what} is not base64"))
            }
        }
    }
}

impl Kubeconfig {
    /// Reads that one file, or else those in `KUBECONFIG`, or else `~/.kube/config`. Only the first must exist.
    pub(super) fn load(named: Option<&Path>) -> Result<Kubeconfig> {
        let mut paths: Vec<PathBuf> = Vec::from_iter(named.map(Path::to_owned));
        if named.is_none() {
            match std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
                Some(list) => paths.extend(std::env::split_paths(&list)),
                None => paths.extend(std::env::home_dir().map(|home| home.join(".kube").join("config"))),
            }
            paths.retain(|path| path.exists());
        }
        let mut merged = Kubeconfig::default();
        for path in &paths {
            let folder = std::path::absolute(path)?.parent().map(Path::to_owned).unwrap_or_default();
            for document in documents(path, "kubeconfig")? {
                merged.add(&document, &folder);
            }
        }
        Ok(merged)
    }

    /// In alphabetical order.
    pub fn context_names(&self) -> impl Iterator<Item = &String> {
        self.contexts.keys()
    }

    pub fn cluster_names(&self) -> impl Iterator<Item = &String> {
        self.clusters.keys()
    }

    pub fn user_names(&self) -> impl Iterator<Item = &String> {
        self.users.keys()
    }

    /// The first to define a name wins. Relative paths start at `folder`.
    fn add(&mut self, document: &Value, folder: &Path) {
        if self.current_context.is_none() {
            self.current_context = text(document, "current-context");
        }
        for (name, fields) in named(document, "contexts", "context") {
            self.contexts.entry(name).or_insert_with(|| ContextEntry {
                cluster: text(fields, "cluster"),
                user: text(fields, "user"),
                namespace: text(fields, "namespace"),
            });
        }
        for (name, fields) in named(document, "clusters", "cluster") {
            self.clusters.entry(name).or_insert_with(|| cluster(fields, folder));
        }
        for (name, fields) in named(document, "users", "user") {
            self.users.entry(name).or_insert_with(|| user(fields, folder));
        }
    }
}

/// The YAML documents in one of kubectl's own files. `what` names it in errors.
pub(super) fn documents(path: &Path, what: &str) -> Result<Vec<Value>> {
    let decoded = |file| io::read_to_string(DecodeReaderBytesBuilder::new().strip_bom(true).build(file));
    let text = fs::File::open(path).and_then(decoded);
    let text = text.with_context(|| format!("cannot read the {what} {}", path.display()))?;
    let options = serde_saphyr::options! {
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
    };
    // The parser's own message quotes the lines around the fault, tokens included.
    let documents: Vec<Value> = serde_saphyr::from_multiple_with_options(&text, options).map_err(|error| {
        let line = error.location().map_or(1, |location| location.line());
        anyhow!("{}:{line}: not a valid {what}", path.display())
    })?;
    if documents.iter().any(|document| !document.is_object() && !document.is_null()) {
        bail!("{}: not a valid {what}", path.display());
    }
    Ok(documents)
}

/// The entries of a list such as `clusters`, each of which has a `name` and a `cluster`.
fn named<'a>(document: &'a Value, list: &str, field: &str) -> Vec<(String, &'a Value)> {
    let entries = document.list(list).iter();
    entries.filter_map(|entry| Some((text(entry, "name")?, entry.at(field)))).collect()
}

fn cluster(fields: &Value, folder: &Path) -> ClusterEntry {
    let extension = fields.list("extensions").iter().find(|each| each.text("name") == Some(PLUGIN_EXTENSION));
    ClusterEntry {
        server: text(fields, "server"),
        authority: pem(fields, "certificate-authority", folder),
        skips_verification: fields.at("insecure-skip-tls-verify") == true,
        tls_server_name: text(fields, "tls-server-name"),
        proxy_url: text(fields, "proxy-url"),
        disable_compression: fields.at("disable-compression").as_bool(),
        plugin_config: extension.map(|each| each.at("extension").clone()),
    }
}

fn user(fields: &Value, folder: &Path) -> UserEntry {
    let mut extra = Vec::new();
    for (key, values) in fields.at("as-user-extra").as_object().into_iter().flatten() {
        extra.extend(texts(values).into_iter().map(|value| (key.clone(), value)));
    }
    let provider = fields.at("auth-provider");
    let provider_config = provider.at("config").as_object().into_iter().flatten();
    let provider_config = provider_config.map(|(key, value)| (key.clone(), scalar(value))).collect();
    UserEntry {
        certificate: pem(fields, "client-certificate", folder),
        key: pem(fields, "client-key", folder),
        token: text(fields, "token"),
        token_file: text(fields, "tokenFile").map(|file| folder.join(file)),
        username: text(fields, "username"),
        password: text(fields, "password"),
        exec: fields.at("exec").is_object().then(|| exec(fields.at("exec"), folder)),
        auth_provider: text(provider, "name").map(|name| AuthProvider { name, config: provider_config }),
        impersonation: Impersonation {
            user: text(fields, "as"),
            uid: text(fields, "as-uid"),
            groups: texts(fields.at("as-groups")),
            extra,
        },
    }
}

fn exec(fields: &Value, folder: &Path) -> ExecEntry {
    let command = text(fields, "command").unwrap_or_default();
    let variables = fields.list("env").iter();
    ExecEntry {
        api_version: text(fields, "apiVersion"),
        // A bare name is looked up in PATH.
        command: if command.contains(std::path::is_separator) { folder.join(command) } else { command.into() },
        args: texts(fields.at("args")),
        env: variables.filter_map(|each| Some((text(each, "name")?, scalar(each.at("value"))))).collect(),
        install_hint: text(fields, "installHint"),
        is_never_interactive: fields.text("interactiveMode") == Some("Never"),
        wants_cluster_info: fields.at("provideClusterInfo") == true,
    }
}

fn pem(fields: &Value, key: &str, folder: &Path) -> Option<Pem> {
    match text(fields, &format!("{key}-data")) {
        Some(data) => Some(Pem::Base64(data)),
        None => text(fields, key).map(|file| Pem::File(folder.join(file))),
    }
}

fn text(fields: &Value, key: &str) -> Option<String> {
    Some(scalar(fields.at(key))).filter(|text| !text.is_empty())
}

fn texts(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().map(scalar).collect()
}

/// A name or an argument may look like a number.
fn scalar(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(_) | Value::Bool(_) => value.to_string(),
        Value::Null | Value::Array(_) | Value::Object(_) => String::new(),
    }
}
