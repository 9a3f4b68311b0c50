//! `extensions probe`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::list::sentence;
use super::{find, name_line, none_found, syntax};
use crate::cli::duration;
use crate::cli::session::{GlobalArgs, InputArgs, Session};
use crate::cli::{Exit, terminal};
use crate::cluster_api::{Config, EXTENSION_CONFIG, Registry};
use crate::model::View;
use crate::probe::{self, Identity, Prober, Stage, Via};
use crate::render::Format;
use crate::render::extensions::probes;
use crate::source::Scope;

/// Send Discovery to extensions, as the controller does, and compare the answers with their status
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard extensions probe                Would the controller survive a restart?
  kubectl extguard extensions probe backup-hooks   Test one extension

It reads the live cluster only, and never calls a lifecycle hook.")]
pub struct Args {
    /// The configs; the default is all
    #[arg(value_name = "NAME", value_parser = syntax::name)]
    names: Vec<String>,
    /// How to reach a Service [default: direct inside the cluster, else port-forward]
    #[arg(long, value_enum)]
    via: Option<Via>,
    /// How long each extension may take [default: 10s, as for the controller]
    #[arg(long, value_name = "DURATION", value_parser = duration::timeout)]
    probe_timeout: Option<Duration>,
    /// A PEM client certificate to show to the extension
    #[arg(long, value_name = "FILE", requires = "extension_client_key")]
    extension_client_cert: Option<PathBuf>,
    /// That certificate's key
    #[arg(long, value_name = "FILE", requires = "extension_client_cert")]
    extension_client_key: Option<PathBuf>,
    /// The output format; `name` prints those that answer
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

pub async fn run(args: Args, global: &GlobalArgs) -> Result<Exit> {
    let files = args.extension_client_cert.as_deref().zip(args.extension_client_key.as_deref());
    let identity = files.map(|(certificate, key)| Identity::load(certificate, key)).transpose()?;
    let session = Session::open(global, &InputArgs::default()).await?;
    let connection = session.connection().context("a probe needs a live cluster")?;
    let mut snapshot = session.read(Scope::AsNeeded).await?;
    let configs = session.analyse(&mut snapshot, |view| chosen(view, &args.names)).await?;
    if args.names.is_empty() && !snapshot.covers(&EXTENSION_CONFIG, "") {
        bail!("{}", none_found(&snapshot));
    }
    let prober = Prober {
        client: connection.client(),
        via: args.via.unwrap_or_else(|| Via::for_server(connection.cluster().server())),
        timeout: args.probe_timeout.filter(|time| !time.is_zero()).unwrap_or(probe::TIMEOUT.min(global.timeout)),
        identity,
    };
    let probes = prober.probe_all(&configs).await;
    terminal::print_as(
        args.output,
        &match args.output {
            Format::Json | Format::Yaml => session.document(args.output, "Probes", &json!({"probes": probes}))?,
            Format::Name => probes.iter().filter(|each| each.ok).map(|each| name_line(&each.name)).collect(),
            Format::Table | Format::Wide => probes.iter().map(probes::probe).collect(),
        },
    )?;
    if probes.is_empty() {
        terminal::note(sentence(&none_found(&snapshot)));
    }
    if probes.iter().any(|each| each.failed_at.is_some_and(|stage| stage != Stage::Access)) {
        terminal::note("If the controller sees the same, it will crash-loop at its next restart.");
    }
    Ok(if probes.iter().all(|each| each.ok) { Exit::Done } else { Exit::Failed })
}

fn chosen(view: &View, names: &[String]) -> Result<Vec<Config>> {
    if names.is_empty() {
        return Ok(Registry::of(view).configs().iter().map(|config| Config::of(&config.object)).collect());
    }
    // Every name is asked for before the first failure ends the round.
    let found: Vec<Result<Config, _>> = names.iter().map(|name| find(view, name)).collect();
    Ok(found.into_iter().collect::<Result<_, _>>()?)
}
