//! Builds the client, running the kubeconfig's credential plugin where there is one.
//!
//! The kube crate would run the plugin three times over, and wait for it for ever.

use std::io::{self, IsTerminal};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::header::{AUTHORIZATION, HeaderValue, USER_AGENT};
use jiff::{SignedDuration, Timestamp};
use kube::client::Body;
use kube::config::{ExecConfig, ExecInteractiveMode};
use kube::{Client, Config};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::{Mutex, oneshot};

use super::{ApiError, ErrorKind};

const RENEW_EARLY: SignedDuration = SignedDuration::from_secs(10);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Credential {
    token: Option<String>,
    expiration_timestamp: Option<Timestamp>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
}

/// `patience` bounds each run of the plugin, which may be waiting for a login in a browser.
pub async fn client(mut config: Config, timeouts: Duration) -> Result<Client> {
    config.default_retry = false;
    config
        .headers
        .push((USER_AGENT, HeaderValue::from_static(concat!("kubectl-extguard/", env!("CARGO_PKG_VERSION")))));
    let build = |config| Client::try_from(config).map_err(|error| anyhow!("cannot use the kubeconfig: {error}"));
    let user = &mut config.auth_info;
    let Some(plugin) = user.exec.take().filter(|_| user.token.is_none() && user.token_file.is_none()) else {
        return build(config);
    };
    let credential = run(&plugin, timeouts).await?;
    if let (Some(certificate), Some(key)) = (&credential.client_certificate_data, &credential.client_key_data) {
        user.client_certificate_data = Some(STANDARD.encode(certificate));
        user.client_key_data = Some(STANDARD.encode(key).into());
    }

    let namespace = config.default_namespace.clone();
    let shared = Arc::new((build(config)?, plugin, Mutex::new(credential)));
    let authorised = tower::service_fn(move |mut request: http::Request<Body>| {
        let shared = Arc::clone(&shared);
        async move {
            let (client, plugin, credential) = &*shared;
            let mut credential = credential.lock().await;
            if credential.expiration_timestamp.is_some_and(|end| Timestamp::now().duration_until(end) < RENEW_EARLY) {
                *credential = run(plugin, timeouts).await?;
            }
            if let Some(token) = &credential.token {
                let mut header = HeaderValue::try_from(format!("Bearer {token}"))?;
                header.set_sensitive(true);
                request.headers_mut().insert(AUTHORIZATION, header);
            }
            drop(credential);
            Ok::<_, tower::BoxError>(client.send(request).await?)
        }
    });
    Ok(Client::new(authorised, namespace))
}

/// Ends the plugin however the wait for it ends.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        // Both fail only when the plugin has already ended.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

async fn run(plugin: &ExecConfig, timeouts: Duration) -> Result<Credential, ApiError> {
    #[derive(Deserialize)]
    struct Output {
        status: Credential,
    }
    let program = plugin.command.as_deref().unwrap_or_default();
    let failure =
        |what: String| ApiError::new(ErrorKind::Credentials, format!("the credential plugin {program} {what}"));
    let hint = plugin.install_hint.as_ref().map(|hint| format!("\n{hint}")).unwrap_or_default();
    let started = command(program, plugin).spawn();
    let mut running = Running(started.map_err(|error| failure(format!("cannot be started: {error}{hint}")))?);

    // A thread of its own, since the runtime would wait at exit for a blocking task.
    let (sender, printed) = oneshot::channel();
    let stdout = running.0.stdout.take();
    std::thread::spawn(move || sender.send(stdout.and_then(|stdout| io::read_to_string(stdout).ok())));
    let ended = async {
        let printed = printed.await.ok().flatten().unwrap_or_default();
        loop {
            match running.0.try_wait().transpose() {
                Some(status) => return (printed, status),
                None => tokio::time::sleep(Duration::from_millis(2)).await,
            }
        }
    };
    match tokio::time::timeout(timeouts, ended).await {
        Err(_) => Err(failure(format!("gave no answer within {timeouts:.0?}"))),
        Ok((_, Err(error))) => Err(failure(format!("failed: {error}"))),
        Ok((_, Ok(status))) if !status.success() => Err(failure(format!("failed ({status})"))),
        Ok((printed, Ok(_))) => (serde_saphyr::from_str::<Output>(&printed).map(|output| output.status))
            .map_err(|_| failure("printed no ExecCredential".into())),
    }
}

fn command(program: &str, plugin: &ExecConfig) -> Command {
    let interactive = plugin.interactive_mode != Some(ExecInteractiveMode::Never) && io::stdin().is_terminal();
    let spec = match &plugin.cluster {
        Some(cluster) => json!({"interactive": interactive, "cluster": cluster}),
        None => json!({"interactive": interactive}),
    };
    let info = json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec});
    let mut command = Command::new(program);
    command.args(plugin.args.iter().flatten());
    command.envs(plugin.env.iter().flatten().filter_map(|variable| variable.get("name").zip(variable.get("value"))));
    command.env("KUBERNETES_EXEC_INFO", info.to_string());
    command.stdin(if interactive { Stdio::inherit() } else { Stdio::null() }).stdout(Stdio::piped());
    command
}
