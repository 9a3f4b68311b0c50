//! Runs a kubeconfig's credential plugin, for a bounded time.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::kubeconfig::{ClusterEntry, ExecEntry};
use super::kuberc;

/// Whether a plugin may turn to the user.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Login {
    Attended,
    /// Several plugins may be running at once, so none of them gets the terminal.
    Unattended,
}

pub(super) struct Settings {
    pub login: Login,
    /// Bounds each run of the plugin, which may be waiting for a login in a browser.
    pub timeout: Duration,
    pub kuberc: Option<PathBuf>,
}

/// The `status` of an ExecCredential.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Status {
    pub token: Option<String>,
    pub expiration_timestamp: Option<Timestamp>,
    pub client_certificate_data: Option<String>,
    pub client_key_data: Option<String>,
}

/// A plugin that is installed, and that kuberc allows.
pub(super) struct Plugin {
    program: PathBuf,
    entry: ExecEntry,
    cluster_info: Option<Value>,
    settings: Settings,
}

impl Plugin {
    /// `bundle` is the cluster's certificate authority.
    pub fn new(entry: &ExecEntry, cluster: &ClusterEntry, bundle: Option<&[u8]>, settings: Settings) -> Result<Plugin> {
        if entry.command.as_os_str().is_empty() {
            bail!("the kubeconfig's credential plugin has no command");
        }
        let program = look_up(&entry.command);
        let is_meant = |allowed: &Path| allowed == entry.command || (program.is_some() && look_up(allowed) == program);
        kuberc::permit(&entry.command, settings.kuberc.as_deref(), is_meant)?;
        let Some(program) = program else {
            let hint = entry.install_hint.as_ref().map(|hint| format!("\n{hint}")).unwrap_or_default();
            bail!(
                "the credential plugin {} cannot be started: there is no such program{hint}",
                entry.command.display()
            );
        };
        let cluster_info = entry.wants_cluster_info.then(|| cluster_info(cluster, bundle));
        Ok(Plugin { program, entry: entry.clone(), cluster_info, settings })
    }

    /// Errors never quote what the plugin printed.
    pub async fn run(&self) -> Result<Status> {
        #[derive(Deserialize)]
        struct Output {
            status: Status,
        }
        let name = self.entry.command.display();
        let mut running = match self.command().spawn() {
            Ok(child) => Running(child),
            Err(error) => bail!("the credential plugin {name} cannot be started: {error}"),
        };
        let advice = match self.settings.login {
            Login::Attended => "",
            Login::Unattended => "; use this context alone to log in, or to see why",
        };
        let timeout = self.settings.timeout;
        match tokio::time::timeout(timeout, running.output()).await {
            Err(_) => bail!("the credential plugin {name} gave no answer within {timeout:.0?}{advice}"),
            Ok(Err(error)) => bail!("the credential plugin {name} failed ({error}){advice}"),
            Ok(Ok(printed)) => match serde_saphyr::from_str::<Output>(&printed) {
                Ok(output) => Ok(output.status),
                Err(_) => bail!("the credential plugin {name} printed no ExecCredential"),
            },
        }
    }

    fn command(&self) -> Command {
        let is_attended = self.settings.login == Login::Attended;
        let interactive = is_attended && !self.entry.is_never_interactive && io::stdin().is_terminal();
        let spec = match &self.cluster_info {
            Some(cluster) => json!({"interactive": interactive, "cluster": cluster}),
            None => json!({"interactive": interactive}),
        };
        let info = json!({"apiVersion": self.entry.api_version, "kind": "ExecCredential", "spec": spec});
        let mut command = Command::new(&self.program);
        command.args(&self.entry.args).envs(self.entry.env.iter().cloned());
        command.env("KUBERNETES_EXEC_INFO", info.to_string());
        command.stdin(if interactive { Stdio::inherit() } else { Stdio::null() }).stdout(Stdio::piped());
        command.stderr(if is_attended { Stdio::inherit() } else { Stdio::null() });
        command
    }
}

fn cluster_info(cluster: &ClusterEntry, bundle: Option<&[u8]>) -> Value {
    let fields = json!({
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.skips_verification.then_some(true),
        "certificate-authority-data": bundle.map(|bundle| BASE64_STANDARD.encode(bundle)),
        "proxy-url": cluster.proxy_url,
        "disable-compression": cluster.disable_compression,
        "config": cluster.plugin_config,
    });
    // Merging leaves out the nulls.
    let mut info = json!({});
    json_patch::merge(&mut info, &fields);
    info
}

/// The file that a command stands for. It is looked up here, and not when it is started, because the kubeconfig can
/// give the plugin another PATH, and so another program than the one that kuberc allows.
fn look_up(command: &Path) -> Option<PathBuf> {
    let mut places = vec![command.to_owned()];
    if command.components().count() == 1 {
        let path = std::env::var_os("PATH").unwrap_or_default();
        places =
            std::env::split_paths(&path).filter(|each| each.is_absolute()).map(|each| each.join(command)).collect();
    }
    let extensions: &[&str] = if cfg!(windows) { &["exe", "com", "cmd", "bat", ""] } else { &[""] };
    let mut files = places.iter().flat_map(|place| extensions.iter().map(move |each| place.with_added_extension(each)));
    files.find(|file| is_program(file))
}

#[cfg(unix)]
fn is_program(file: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    file.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}

#[cfg(not(unix))]
fn is_program(file: &Path) -> bool {
    file.is_file()
}

/// Ends the plugin however the wait for it ends.
struct Running(Child);

impl Running {
    /// What it printed, once it has ended well.
    async fn output(&mut self) -> io::Result<String> {
        // A thread of its own, since the runtime would wait at exit for a blocking task.
        let (sender, printed) = oneshot::channel();
        let stdout = self.0.stdout.take();
        std::thread::spawn(move || sender.send(stdout.and_then(|stdout| io::read_to_string(stdout).ok())));
        let printed = printed.await.ok().flatten().unwrap_or_default();
        loop {
            match self.0.try_wait()? {
                Some(status) if status.success() => return Ok(printed),
                Some(status) => return Err(io::Error::other(status.to_string())),
                None => tokio::time::sleep(Duration::from_millis(2)).await,
            }
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Both fail only when the plugin has already ended.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
