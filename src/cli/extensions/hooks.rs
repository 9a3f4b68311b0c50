//! `extensions hooks`.

use anyhow::{Result, bail};
use serde_json::json;

use super::list::ReadArgs;
use crate::cli::session::{GlobalArgs, Session};
use crate::cli::{Exit, terminal};
use crate::cluster_api::{CLUSTER, Call, Caller, Cluster, HOOKS, Hook, RuntimeExtensions};
use crate::model::{Depth, Presence, View, kinds};
use crate::render::{self, Format, document, printable};
use crate::source::Scope;

/// Show which handlers a hook would call, and whether each would block
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard extensions hooks                                Every handler
  kubectl extguard extensions hooks BeforeClusterDelete -n fleet   What a deletion there calls
  kubectl extguard extensions hooks --cluster-name prod -n fleet   All that one Cluster calls")]
pub struct Args {
    /// Only this hook, such as BeforeClusterDelete
    #[arg(value_parser = hook)]
    hook: Option<&'static Hook>,
    /// Only what is called for this Cluster
    #[arg(long, value_name = "NAME")]
    cluster_name: Option<String>,
    #[command(flatten)]
    common: ReadArgs,
}

fn hook(text: &str) -> Result<&'static Hook, String> {
    let found = HOOKS.iter().find(|hook| hook.name.eq_ignore_ascii_case(&text.replace('-', "")));
    found.ok_or_else(|| format!("the hooks are {}", Vec::from_iter(HOOKS.iter().map(|hook| hook.name)).join(", ")))
}

pub async fn run(args: Args, global: &GlobalArgs) -> Result<Exit> {
    let session = Session::open(global, &args.common.input).await?;
    let mut snapshot = session.read(Scope::AsNeeded).await?;
    let mut calls = session.analyse(&mut snapshot, |view| calls(view, &session, args.cluster_name.as_deref())).await?;
    calls.retain(|call| args.hook.is_none_or(|hook| hook.name == call.hook));
    let format = args.common.output;
    terminal::print(&match format {
        Format::Json | Format::Yaml => {
            document(format, "Hooks", &json!({"handlers": calls, "gaps": snapshot.coverage.gaps}))?
        }
        Format::Name => calls.iter().map(|call| printable(&call.name) + "\n").collect(),
        _ if calls.is_empty() => String::new(),
        _ => render::extensions::hooks::table(&calls, format == Format::Wide).render(true),
    })?;
    if calls.is_empty() {
        terminal::note("No registered handler was found that would be called.");
    }
    Ok(args.common.gaps.conclude(&snapshot, false))
}

fn calls(view: &View, session: &Session, cluster: Option<&str>) -> Result<Vec<Call>> {
    let runtime = RuntimeExtensions::of(view);
    let Some(name) = cluster else {
        let Some(namespace) = session.namespace() else { return Ok(runtime.would_call(view, Caller::Any)) };
        if view.is_of_cluster()
            && matches!(view.find(&kinds::NAMESPACE.object("", namespace), Depth::Metadata), Presence::Absent)
        {
            bail!("namespace {namespace} does not exist");
        }
        return Ok(runtime.would_call(view, Caller::Namespace(namespace)));
    };
    // Without -n, a name that only one Cluster has is enough.
    let namesakes: Vec<_> =
        view.list(&CLUSTER, "", Depth::SelectedFields).filter(|each| each.id.name == name).collect();
    let id = match (session.namespace(), namesakes.as_slice()) {
        (None, [only]) => only.id.clone(),
        _ => CLUSTER.object(session.default_namespace(), name),
    };
    match view.find(&id, Depth::SelectedFields).found().filter(|cluster| cluster.body.is_some()) {
        Some(cluster) if cluster.typed(Cluster::of).class.is_some() => {
            Ok(runtime.would_call(view, Caller::Cluster(cluster)))
        }
        Some(_) => Ok(Vec::new()),
        None if namesakes.is_empty() => bail!("{id} was not found"),
        None => bail!(
            "{id} was not found; -n chooses among {}",
            crate::model::prose::listing(namesakes.iter().map(|each| &each.id), 5)
        ),
    }
}
