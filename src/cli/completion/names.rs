//! The values that clap's definition does not hold: they come from the cluster, the kubeconfig or the journals.

use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::Result;
use clap::{Arg, CommandFactory, Parser};

use super::line::Line;
use super::{Candidate, takes_path, value_name};
use crate::apply::journal::Store;
use crate::cli::session::{GlobalArgs, InputArgs, Session};
use crate::cli::target;
use crate::cluster_api::{CLUSTER, EXTENSION_CONFIG};
use crate::model::{Depth, View, kinds};
use crate::rules;
use crate::source::Scope;

/// Someone is waiting at a prompt, and the cluster may well be down.
const PATIENCE: Duration = Duration::from_secs(2);
/// What a lookup that has run out of time gets to end its credential plugin.
const GRACE: Duration = Duration::from_millis(200);

pub enum Names {
    Rules,
    Runs,
    Contexts,
    KubeconfigClusters,
    KubeconfigUsers,
    /// Each as `TYPE/`.
    Types,
    /// The objects of a type as a user writes it, each name after `prefix`.
    Objects {
        of: String,
        prefix: String,
    },
}

/// The flags on the line that say what to read.
#[derive(Parser)]
#[command(no_binary_name = true, args_override_self = true)]
struct Reading {
    #[command(flatten)]
    global: GlobalArgs,
    #[command(flatten)]
    input: InputArgs,
}

impl Names {
    /// Goes by what `--help` calls the flag or its value, so a new argument that is called the same needs nothing here.
    pub fn taken_by(arg: &Arg, line: &Line) -> Option<Names> {
        let objects = |of: &dyn ToString| Names::Objects { of: of.to_string(), prefix: String::new() };
        Some(match (arg.get_long().unwrap_or_default(), value_name(arg)) {
            (_, "RULE") => Names::Rules,
            (_, "RUN") => Names::Runs,
            (flag, _) if flag.ends_with("context") || flag == "contexts" => Names::Contexts,
            ("cluster", _) => Names::KubeconfigClusters,
            ("user", _) => Names::KubeconfigUsers,
            (_, "NAMESPACE") | ("namespace", _) => objects(&kinds::NAMESPACE),
            (_, "NODE") => objects(&kinds::NODE),
            ("cluster-name", _) => objects(&CLUSTER),
            (_, "TYPE/NAME") => match (line.operands.first(), line.partial.split_once('/')) {
                (Some(of), _) if arg.is_positional() && !of.contains('/') => objects(of),
                (_, Some((of, _))) => Names::Objects { of: of.into(), prefix: format!("{of}/") },
                (_, None) => Names::Types,
            },
            _ if arg.is_positional() && line.path.first() == Some(&"extensions") => objects(&EXTENSION_CONFIG),
            _ => return None,
        })
    }

    /// Only reads. Whatever goes wrong or takes too long gives no names.
    pub fn look_up(self, line: &Line) -> Vec<Candidate> {
        let Some(reading) = Reading::of(line) else { return Vec::new() };
        let (sender, found) = mpsc::channel();
        // A thread can be left behind, even while it reads a huge file or resolves a name.
        std::thread::spawn(move || -> Result<()> {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            let names = runtime.block_on(async { tokio::time::timeout(PATIENCE, self.find(&reading)).await });
            let _ = sender.send(names.ok().and_then(Result::ok).unwrap_or_default());
            Ok(())
        });
        let mut candidates: Vec<Candidate> = found.recv_timeout(PATIENCE + GRACE).unwrap_or_default();
        candidates.retain(|each| !line.operands.contains(&each.value.as_str()));
        candidates
    }

    async fn find(&self, Reading { global, input }: &Reading) -> Result<Vec<Candidate>> {
        let kubeconfig = || global.connection.options().load();
        let plain = |name: &String| Candidate::new(name, "");
        Ok(match self {
            Names::Rules => rules::all().map(|rule| Candidate::new(rule.name, rule.summary())).collect(),
            Names::Runs => {
                let runs = Store::of_user()?.list()?.runs.into_iter().rev();
                runs.map(|run| Candidate::new(&run.header.id, &run.header.summary)).collect()
            }
            Names::Contexts => kubeconfig()?.context_names().map(plain).collect(),
            Names::KubeconfigClusters => kubeconfig()?.cluster_names().map(plain).collect(),
            Names::KubeconfigUsers => kubeconfig()?.user_names().map(plain).collect(),
            Names::Types => {
                let snapshot = Session::open(global, input).await?.read_quietly(Scope::AsNeeded).await?;
                let listable = snapshot.catalog.iter().filter(|resource| resource.allows("list"));
                listable
                    .map(|resource| Candidate::new(resource.qualified_plural() + "/", &resource.kind.kind))
                    .collect()
            }
            Names::Objects { of, prefix } => {
                let session = Session::open(global, input).await?;
                let mut snapshot = session.read_quietly(Scope::AsNeeded).await?;
                let resource = target::resource(of, &snapshot.catalog)?.clone();
                let namespace = if resource.namespaced { session.default_namespace() } else { "" };
                let list = |view: &View| {
                    let objects = view.list(&resource.kind, namespace, Depth::Metadata);
                    objects.map(|object| plain(&format!("{prefix}{}", object.id.name))).collect()
                };
                session.source.analyse(&mut snapshot, list).await
            }
        })
    }
}

impl Reading {
    fn of(line: &Line) -> Option<Reading> {
        let own = Reading::command();
        // To `delete`, -f names the targets and --from the cluster.
        let has_from = line.command.get_arguments().any(|arg| arg.get_long() == Some("from") && takes_path(arg));
        let source = if has_from { "from" } else { "filename" };
        let words = line.flags.iter().filter_map(|(arg, value)| {
            let name = match arg.get_long()? {
                name if name == source => "filename",
                // A log of requests would garble the prompt.
                "filename" | "complete" | "v" => return None,
                "kustomize" if has_from => return None,
                name => own.get_arguments().filter_map(Arg::get_long).find(|each| *each == name)?,
            };
            Some(format!("--{name}{}", value.map(|value| format!("={value}")).unwrap_or_default()))
        });
        let mut reading = Reading::try_parse_from(words).ok()?;
        // Standard input is the keyboard now.
        let is_stdin = |path: &PathBuf| path.as_os_str() == "-";
        reading.input.with.retain(|path| !is_stdin(path));
        (!reading.input.files.iter().any(is_stdin)).then_some(reading)
    }
}
