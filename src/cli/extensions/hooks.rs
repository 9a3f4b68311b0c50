//! `extensions hooks`.

use anyhow::Result;

use super::list::ReadArgs;
use crate::cli::session::{GlobalArgs, Session};
use crate::cli::{Exit, terminal};
use crate::cluster_api::{HOOKS, Hook};
use crate::render::Format;
use crate::render::extensions::hooks;
use crate::report::extensions::{HookSelection, Hooks};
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
    let selection = HookSelection {
        hook: args.hook,
        namespace: session.namespace(),
        cluster: args.cluster_name.as_deref(),
        default_namespace: session.default_namespace(),
    };
    let report = session.analyse(&mut snapshot, |view| Hooks::of(view, &selection)).await?;
    terminal::print_as(
        args.common.output,
        &match args.common.output {
            format @ (Format::Json | Format::Yaml) => session.document(format, "Hooks", &report)?,
            Format::Name => hooks::names(&report),
            _ if report.handlers.is_empty() => String::new(),
            format => terminal::table(&hooks::table(&report, format.detail()), true),
        },
    )?;
    if report.handlers.is_empty() {
        terminal::note("No registered handler was found that would be called.");
    }
    Ok(args.common.gaps.conclude(&snapshot, false))
}
