//! `check --all-contexts` and `--contexts`: the same check on many clusters.

use std::sync::Arc;

use anyhow::{Context as _, Result, bail};
use clap::ValueEnum;
use globset::Glob;

use super::parallel::{self, Slot};
use super::{Args, Format};
use crate::cli::session::{Contexts, ContextsBar, GlobalArgs};
use crate::cli::{Exit, analysis, terminal};
use crate::render::{self, Detail, clusters, markdown};
use crate::report::check::Selection;
use crate::report::clusters::{CheckList, ClusterCheck, KIND, Outcome};

#[derive(clap::Args)]
#[command(next_help_heading = "Many clusters")]
pub struct ContextArgs {
    /// Check every context of the kubeconfig
    #[arg(long, group = "many", conflicts_with_all = ["stored", "demo"])]
    all_contexts: bool,
    /// Check the contexts with these names or patterns, such as 'prod-*' (repeatable, or separated by commas)
    #[arg(long, group = "many", conflicts_with_all = ["stored", "demo"], value_name = "GLOB", value_delimiter = ',')]
    contexts: Vec<String>,
    /// How many clusters to read at once
    #[arg(long, value_name = "NUMBER", default_value_t = 8, requires = "many")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=64))]
    parallel: u16,
}

impl ContextArgs {
    pub fn are_given(&self) -> bool {
        self.all_contexts || !self.contexts.is_empty()
    }

    /// A pattern that matches nothing is an error: a mistyped name must not pass for a healthy cluster.
    fn choose(&self, names: Vec<String>) -> Result<Vec<String>> {
        if names.is_empty() {
            bail!("the kubeconfig has no contexts: set KUBECONFIG or --kubeconfig");
        }
        let mut chosen = if self.all_contexts { names.clone() } else { Vec::new() };
        for pattern in &self.contexts {
            if names.contains(pattern) {
                chosen.push(pattern.clone());
                continue;
            }
            let glob = Glob::new(pattern).context("--contexts")?.compile_matcher();
            let before = chosen.len();
            chosen.extend(names.iter().filter(|name| glob.is_match(name)).cloned());
            if chosen.len() == before {
                bail!("no context matches {pattern:?}; `kubectl config get-contexts` lists them");
            }
        }
        chosen.sort();
        chosen.dedup();
        Ok(chosen)
    }
}

/// What the checks of all contexts share.
struct Job {
    args: Args,
    selection: Selection,
    contexts: Contexts,
}

pub async fn run(args: Args, selection: Selection, global: &GlobalArgs) -> Result<Exit> {
    if !matches!(args.output, Format::Table | Format::Wide | Format::Json | Format::Yaml | Format::Markdown) {
        let format = args.output.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default();
        bail!(
            "-o {format} describes one cluster: choose it with --context, or use table, wide, json, yaml or markdown"
        );
    }
    let contexts = Contexts::load(global, &args.input)?;
    let names = args.many.choose(contexts.names())?;
    let job = Arc::new(Job { args, selection, contexts });

    let mut bar = ContextsBar::new(names.len(), global);
    let mut clusters = Vec::new();
    let mut exits = Vec::new();
    let shared = Arc::clone(&job);
    let work = move |name: &str, slot: Slot| tokio::runtime::Handle::current().block_on(shared.check(name, slot));
    parallel::for_each(names, job.args.many.parallel.into(), work, |name, event| match event {
        parallel::Event::Started => bar.start(name),
        parallel::Event::Ended(result) => {
            let failed = |error: anyhow::Error| (Outcome::Failed { error: format!("{error:#}") }, Exit::Gaps);
            let (outcome, exit) = result.unwrap_or_else(failed);
            bar.end(name, &clusters::progress(&outcome));
            clusters.push(ClusterCheck { context: name.to_owned(), outcome });
            exits.push(exit);
        }
    })
    .await;
    drop(bar);

    clusters.sort_by(|one, other| one.context.cmp(&other.context));
    print(&CheckList { clusters }, &job, global)?;
    Ok([Exit::Failed, Exit::Gaps].into_iter().find(|exit| exits.contains(exit)).unwrap_or(Exit::Done))
}

impl Job {
    /// With the status that `check` would have on this context alone.
    async fn check(&self, name: &str, mut slot: Slot) -> Result<(Outcome, Exit)> {
        let reached = slot.unless_slow(self.contexts.reach(name)).await?;
        let session = self.contexts.open(reached).await?;
        let (report, snapshot) = super::examine(&session, &self.args, &self.selection).await?;
        let exit = if self.args.fails_on(&report) {
            Exit::Failed
        } else if self.args.gaps.accepts(&snapshot) {
            Exit::Done
        } else {
            Exit::Gaps
        };
        Ok((Outcome::Checked(Box::new(report)), exit))
    }
}

fn print(list: &CheckList, job: &Job, global: &GlobalArgs) -> Result<()> {
    let args = &job.args;
    let detail = if args.output == Format::Wide { Detail::Wide } else { Detail::Brief };
    let fix_command = |context: &str| analysis::fix_command(&global.for_context(context), &args.input, &args.analysis);
    match args.output {
        Format::Json => terminal::print(&render::document(render::Format::Json, KIND, list)?)?,
        Format::Yaml => terminal::print(&render::document(render::Format::Yaml, KIND, list)?)?,
        Format::Markdown => terminal::print(&markdown::check_list(list, &job.contexts.notes, fix_command))?,
        _ => {
            terminal::say(&terminal::table(&clusters::table(list, detail), true))?;
            terminal::say(&clusters::text(list, detail, fix_command))?;
            terminal::show("\n");
        }
    }
    for note in clusters::notes(list, detail) {
        terminal::note(note);
    }
    terminal::note(clusters::summary(list));
    Ok(())
}
