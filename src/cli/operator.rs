//! `operator`: the long-running mode, and its manifests.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::ArgAction;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::analysis::AnalysisArgs;
use super::session::{GlobalArgs, InputArgs, Session};
use super::{Exit, terminal};
use crate::cli::duration;
use crate::model::Resource;
use crate::model::names::{is_dns_label, is_label_key, is_label_value};
use crate::model::prose::listing;
use crate::operator::manifests::{self, GUARD_PORT, Install, Monitoring, Readable, Toleration};
use crate::operator::{self, Address, GuardMode, GuardSettings, GuardUrl, Reader, Settings};
use crate::render;
use crate::source::{Intake, Scope};

/// Keep watch from inside the cluster: metrics, Events and a deletion guard
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard operator manifests --image IMAGE --from-cluster | kubectl apply -f -
  kubectl extguard operator run -n default")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Run(RunArgs),
    Manifests(ManifestsArgs),
}

/// Watch the cluster until stopped. It applies no fixes
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard operator run -n default     From here, with the Lease in namespace default
  kubectl extguard operator run --guard warn   As the installed pods do")]
struct RunArgs {
    /// Where to serve /healthz, /readyz and /metrics; :PORT is every interface
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080")]
    listen: Address,
    /// Where the guard listens [default: 127.0.0.1, at the port of --guard-url or 9443]
    #[arg(long, value_name = "ADDRESS", requires = "guard")]
    guard_listen: Option<Address>,
    /// How long a certificate of the guard is valid; it is renewed well before its end
    #[arg(long, value_name = "DURATION", default_value = "168h", value_parser = interval)]
    guard_certificate_lifetime: Duration,
    #[command(flatten)]
    watch: WatchArgs,
}

/// Print the objects that install the operator
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard operator manifests --image IMAGE --from-cluster | kubectl apply -f -
  kubectl extguard operator manifests --image IMAGE --guard deny --read '*.example.com' > extguard.yaml

The namespace is extguard-system, or that of -n.")]
struct ManifestsArgs {
    /// An image built from krew/Containerfile
    #[arg(long, value_parser = image)]
    image: String,
    /// Let it read every kind that the current cluster serves, and not only those that are built in or named by packs
    #[arg(long)]
    from_cluster: bool,
    /// Let it read this resource too, such as widgets.example.com or '*.example.com' (repeatable)
    #[arg(long = "read", value_name = "RESOURCE")]
    further: Vec<Readable>,
    /// Let it read every Secret. It keeps their metadata and installers' inventories, and no data
    #[arg(long)]
    read_secrets: bool,
    /// Print the Namespace too. Never for default and kube-*
    #[arg(long, value_name = "BOOL", default_value = "true", action = ArgAction::Set)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    create_namespace: bool,
    /// Give the pods this existing PriorityClass, such as system-cluster-critical
    #[arg(long, value_name = "NAME", value_parser = priority_class)]
    priority_class: Option<String>,
    /// Let the pods tolerate this taint; the key * is any (repeatable)
    #[arg(long = "toleration", value_name = "KEY[=VALUE][:EFFECT]")]
    tolerations: Vec<Toleration>,
    /// Add a ServiceMonitor, for the Prometheus Operator
    #[arg(long)]
    service_monitor: bool,
    /// Add a PrometheusRule with alerts, for the Prometheus Operator
    #[arg(long)]
    prometheus_rule: bool,
    /// Label those two so that your Prometheus selects them, such as release=kube-prometheus-stack (repeatable)
    #[arg(long = "monitoring-label", value_name = "KEY=VALUE", value_parser = label)]
    monitoring_labels: Vec<(String, String)>,
    #[command(flatten)]
    watch: WatchArgs,
}

/// The flags that `manifests` passes on to `run`.
#[derive(clap::Args)]
struct WatchArgs {
    /// How often to list everything anew, which mends what a watch has missed
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = interval)]
    resync: Duration,
    /// Check a deletion's dependents before it is accepted
    #[arg(long, value_enum, value_name = "MODE")]
    guard: Option<GuardMode>,
    /// Where the API server reaches the guard, if not through its Service
    #[arg(long, value_name = "URL", requires = "guard")]
    guard_url: Option<GuardUrl>,
    #[command(flatten)]
    analysis: AnalysisArgs,
}

pub async fn run(args: Args, global: &GlobalArgs) -> Result<Exit> {
    if let Some(name) = global.namespace.as_deref().filter(|name| !name.is_empty()) {
        ensure!(is_dns_label(name), "{name:?} cannot be the name of a namespace");
    }
    match args.command {
        Command::Run(args) => keep_watch(args, global).await?,
        Command::Manifests(args) => print_manifests(args, global).await?,
    }
    Ok(Exit::Done)
}

async fn keep_watch(args: RunArgs, global: &GlobalArgs) -> Result<()> {
    // Our own events only: the client logs whole answers, Secrets included, when it cannot decode them.
    let own = Targets::new().with_target("extguard", if global.verbosity > 0 { Level::DEBUG } else { Level::INFO });
    let lines = tracing_subscriber::fmt::layer().json().flatten_event(true).with_target(false);
    tracing_subscriber::registry().with(lines.with_writer(std::io::stderr)).with(own).try_init()?;
    let stop = stop_signal().context("listening for signals")?;

    let session = Session::open(global, &InputArgs::default()).await?;
    let connection = session.connection().context("the operator needs a live cluster")?.clone();
    let WatchArgs { resync, guard, guard_url: url, analysis } = args.watch;
    let port = url.as_ref().map_or(GUARD_PORT, |url| url.address().port);
    let listen = args.guard_listen.unwrap_or(Address { host: "127.0.0.1".into(), port });
    let settings = Settings {
        namespace: session.default_namespace().to_owned(),
        listen: args.listen,
        resync,
        options: analysis.options(),
        guard: guard.map(|mode| GuardSettings {
            mode,
            listen,
            url,
            certificate_lifetime: args.guard_certificate_lifetime,
        }),
    };
    operator::run(Reader::new(connection, session.packs, &session.source, global.timeout), settings, stop).await
}

async fn print_manifests(args: ManifestsArgs, global: &GlobalArgs) -> Result<()> {
    if !args.read_secrets && args.further.iter().any(Readable::includes_secrets) {
        bail!("that --read includes Secrets: add --read-secrets if you mean it");
    }
    if !args.monitoring_labels.is_empty() && !args.service_monitor && !args.prometheus_rule {
        bail!("--monitoring-label needs --service-monitor or --prometheus-rule");
    }
    let namespace = global.namespace.as_deref().filter(|name| !name.is_empty()).unwrap_or(manifests::DEFAULT_NAMESPACE);
    let (resources, notes) = readable_resources(&args, global).await?;
    let read = |path: &std::path::PathBuf| crate::source::read_text(path).context("reading a pack");
    let install = Install {
        namespace: namespace.to_owned(),
        creates_namespace: args.create_namespace && namespace != "default" && !namespace.starts_with("kube-"),
        image: args.image,
        flags: args.watch.flags(global),
        guards: args.watch.guard.is_some(),
        guard_url: args.watch.guard_url,
        packs: global.packs.iter().map(read).collect::<Result<_>>()?,
        resources,
        further: args.further,
        priority_class: args.priority_class,
        tolerations: args.tolerations,
        monitoring: Monitoring {
            has_service_monitor: args.service_monitor,
            has_rules: args.prometheus_rule,
            labels: args.monitoring_labels.into_iter().collect(),
            reads_secrets: args.read_secrets,
        },
    };
    let documents: Vec<String> = install.objects().iter().map(serde_saphyr::to_string).collect::<Result<_, _>>()?;
    terminal::print(&documents.join("---\n"))?;
    notes.iter().for_each(terminal::note);
    Ok(())
}

/// With notes on what the operator will not be able to read.
async fn readable_resources(args: &ManifestsArgs, global: &GlobalArgs) -> Result<(Vec<Resource>, Vec<String>)> {
    let mut notes = Vec::new();
    let mut resources = if args.from_cluster {
        let session = Session::open(global, &InputArgs::default()).await?;
        let snapshot = session.read(Scope::AsNeeded).await?;
        notes.extend(render::findings::gaps(&snapshot.coverage.gaps));
        if !snapshot.coverage.stale_groups.is_empty() {
            let groups = listing(&snapshot.coverage.stale_groups, 6);
            notes.push(format!("The kinds of {groups} are unknown while their API is down: name them with --read."));
        }
        manifests::known_resources(&session.source.intake, Some(&snapshot.catalog))
    } else {
        notes.push("Custom kinds that no pack names will be gaps: --from-cluster or --read adds them.".into());
        manifests::known_resources(&Intake::new(global.load_packs()?.into()), None)
    };
    if !args.read_secrets {
        let secret = Vec::from_iter(resources.extract_if(.., |each| manifests::holds_secrets(&each.kind)));
        let names = listing(secret.iter().map(Resource::qualified_plural), 6);
        notes.push(format!("The operator may not read {names}, and will count that as a gap: see --read-secrets."));
    }
    Ok((resources, notes))
}

impl WatchArgs {
    fn flags(&self, global: &GlobalArgs) -> Vec<String> {
        let options = self.analysis.options();
        let mut flags = vec![
            format!("--resync={}s", self.resync.as_secs()),
            format!("--stuck-after={}s", options.stuck_after.as_secs()),
            format!("--timeout={}s", global.timeout.as_secs().max(1)),
        ];
        flags.extend(options.registries.iter().map(|registry| format!("--registry={registry}")));
        flags.extend(self.guard.map(|mode| format!("--guard={mode:?}").to_lowercase()));
        flags.extend(self.guard_url.iter().map(|GuardUrl(url)| format!("--guard-url={url}")));
        flags
    }
}

fn interval(text: &str) -> Result<Duration, String> {
    Some(duration::timeout(text)?).filter(|duration| duration.as_secs() >= 1).ok_or_else(|| "the least is 1s".into())
}

fn image(text: &str) -> Result<String, &'static str> {
    let is_reference = !text.is_empty() && text.chars().all(|each| each.is_ascii_graphic());
    is_reference.then(|| text.to_owned()).ok_or("expected an image such as registry.example.com/extguard:0.1.0")
}

fn priority_class(text: &str) -> Result<String, &'static str> {
    text.split('.').all(is_dns_label).then(|| text.to_owned()).ok_or("expected a name such as system-cluster-critical")
}

fn label(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((key, value)) if is_label_key(key) && is_label_value(value) => Ok((key.to_owned(), value.to_owned())),
        _ => Err("expected a label such as release=kube-prometheus-stack"),
    }
}

/// Subscribes at once, so that a signal during start-up ends the process cleanly too.
#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
