//! `webhooks`: the admission webhooks, the riskiest first.

use anyhow::{Result, bail};

use super::analysis::{AnalysisArgs, GapArgs};
use super::selector::SelectorArgs;
use super::session::{GlobalArgs, InputArgs, Session};
use super::{Exit, terminal};
use crate::model::View;
use crate::render::{self, Format};
use crate::report::webhooks::WebhookList;
use crate::rules::Context;
use crate::source::Scope;

/// Show the admission webhooks: what each intercepts, who serves it, and its findings
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard webhooks list                        The riskiest first
  kubectl extguard webhooks describe gate.example.com")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the webhooks; first those that fail closed on all pods, with the fewest replicas
    #[command(after_help = "Examples:
  kubectl extguard webhooks list -o wide
  kubectl extguard webhooks list -n shop   Those that select this namespace, or are served from it")]
    List {
        /// Leave out the table's first line
        #[arg(long)]
        no_headers: bool,
        #[command(flatten)]
        read: ReadArgs,
    },
    /// Show a webhook's rules, backend, certificate, installer and findings
    #[command(
        visible_aliases = ["show", "get"],
        after_help = "Examples:\n  kubectl extguard webhooks describe gate.example.com"
    )]
    Describe {
        /// Webhooks, or their configurations; without any, all
        #[arg(value_name = "NAME")]
        names: Vec<String>,
        #[command(flatten)]
        read: ReadArgs,
    },
}

#[derive(clap::Args)]
struct ReadArgs {
    /// Output format; `name` prints the configurations
    #[arg(short, long, value_enum, default_value = "table")]
    output: Format,
    /// Show every webhook, even with -n
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    #[command(flatten)]
    selector: SelectorArgs,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    analysis: AnalysisArgs,
    #[command(flatten)]
    gaps: GapArgs,
}

pub async fn run(args: Args, global: &GlobalArgs) -> Result<Exit> {
    let (Command::List { read, .. } | Command::Describe { read, .. }) = &args.command;
    let session = Session::open(global, &read.input).await?;
    let options = read.analysis.options();
    let namespace = if read.all_namespaces { None } else { session.namespace() };
    let labels = read.selector.get().unwrap_or_default();
    // A webhook's findings include the deletions that it holds, and those can be of any kind.
    let mut snapshot = session.read(Scope::Full).await?;
    let summarise = |view: &View| WebhookList::of(&Context::new(view, &session.packs, &options), namespace, &labels);
    let mut list = session.analyse(&mut snapshot, summarise).await;
    if let Command::Describe { names, .. } = &args.command {
        keep_named(&mut list, names)?;
    }

    let detail = read.output.detail();
    terminal::print_as(
        read.output,
        &match (read.output, &args.command) {
            (Format::Json | Format::Yaml, _) => session.document(read.output, "Webhooks", &list)?,
            (Format::Name, _) => render::webhooks::names(&list.webhooks),
            _ if list.webhooks.is_empty() => String::new(),
            (_, Command::List { no_headers, .. }) => {
                terminal::table(&render::webhooks::table(&list.webhooks, detail), !no_headers)
            }
            (_, Command::Describe { .. }) => {
                let descriptions = list.webhooks.iter().map(|webhook| render::webhooks::description(webhook, detail));
                descriptions.collect::<Vec<String>>().join("\n")
            }
        },
    )?;
    if let Some(name) = namespace.filter(|name| snapshot.lacks_namespace(name)) {
        terminal::note(format!("warning: there is no namespace {name}"));
    }
    if list.webhooks.is_empty() {
        terminal::note("No webhooks found");
    }
    Ok(read.gaps.conclude(&snapshot, false))
}

fn keep_named(list: &mut WebhookList, names: &[String]) -> Result<()> {
    for name in names {
        if !list.webhooks.iter().any(|webhook| webhook.is_named(name)) {
            let among = if list.gaps.is_empty() { "" } else { " among those that could be read" };
            bail!("no webhook or configuration is named {name}{among}; `kubectl extguard webhooks list` shows them");
        }
    }
    if !names.is_empty() {
        list.webhooks.retain(|webhook| names.iter().any(|name| webhook.is_named(name)));
    }
    Ok(())
}
