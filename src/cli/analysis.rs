//! The flags and the exit status that analysing commands share.

use std::collections::BTreeSet;

use jiff::SignedDuration;

use super::session::{GlobalArgs, InputArgs};
use super::{Exit, duration, terminal};
use crate::model::prose::shell;
use crate::model::{Catalog, Gap, Origin, Snapshot, matches_pattern};
use crate::render;
use crate::rules::{Options, Severity};
use crate::waits::startup::RegistryHost;

#[derive(Clone, clap::Args)]
pub struct AnalysisArgs {
    /// Images from this host come from this Service, where no object shows it (repeatable)
    #[arg(long = "registry", value_name = "HOST=NAMESPACE/SERVICE")]
    registries: Vec<RegistryHost>,
    /// How long a deletion may take before it counts as stuck, where only time can tell
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = duration::age)]
    stuck_after: SignedDuration,
}

impl AnalysisArgs {
    pub fn options(&self) -> Options {
        Options { registries: self.registries.clone(), stuck_after: self.stuck_after }
    }
}

#[derive(Clone, clap::Args)]
pub struct GapArgs {
    /// Exit 0, not 3, when nothing was found but something could not be read; with a list, only for those gaps
    #[arg(long, value_name = "RESOURCE", num_args = 0..=1, require_equals = true, value_delimiter = ',')]
    #[arg(default_missing_value = "*", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    allow_gaps: Vec<String>,
}

/// A repository can have hundreds of kustomizations, each with a line of its own.
const MOST_LINES_ON_FILES: usize = 8;

impl GapArgs {
    /// Names the gaps on stderr, and gives the status of a command that found something or nothing.
    pub fn conclude(&self, snapshot: &Snapshot, found: bool) -> Exit {
        let coverage = &snapshot.coverage;
        let (of_files, others): (BTreeSet<Gap>, BTreeSet<Gap>) =
            coverage.gaps.iter().cloned().partition(|gap| coverage.unread_files.contains(&gap.resource));
        render::findings::gaps(&others).iter().for_each(terminal::note);
        let lines = render::findings::gaps(&of_files);
        lines.iter().take(MOST_LINES_ON_FILES).for_each(terminal::note);
        if lines.len() > MOST_LINES_ON_FILES {
            terminal::note(format!("That is not all: `check -o json` lists the {} gaps.", coverage.gaps.len()));
        }
        if found {
            Exit::Failed
        } else if self.accepts(snapshot) {
            Exit::Done
        } else {
            Exit::Gaps
        }
    }

    /// Whether the snapshot has no gap that makes the status 3.
    pub fn accepts(&self, snapshot: &Snapshot) -> bool {
        let coverage = &snapshot.coverage;
        coverage.gaps.iter().all(|gap| {
            let counts = coverage.origin == Origin::Cluster || coverage.unread_files.contains(&gap.resource);
            !counts || self.allow_gaps.iter().any(|name| names_gap(name, gap, &snapshot.catalog))
        })
    }
}

/// A gap is named as the report names it, by a prefix and `*`, or by any of kubectl's names for its type.
fn names_gap(name: &str, gap: &Gap, catalog: &Catalog) -> bool {
    let name = name.trim();
    matches_pattern(name.trim_start_matches("./"), gap.resource.trim_start_matches("./"))
        || catalog.named(name).first().is_some_and(|resource| resource.qualified_plural() == gap.resource)
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum FailOn {
    Error,
    Warning,
    Info,
    Never,
}

impl FailOn {
    pub fn includes(self, severity: Severity) -> bool {
        match self {
            FailOn::Error => severity == Severity::Error,
            FailOn::Warning => severity >= Severity::Warning,
            FailOn::Info => true,
            FailOn::Never => false,
        }
    }
}

/// Ends a summary with what keeps it from meaning "healthy".
pub fn caveat(snapshot: &Snapshot) -> &'static str {
    render::check::caveat(snapshot.coverage.origin, &snapshot.coverage.gaps)
}

/// `kubectl extguard fix`, with the flags that make it see the same cluster. A hint that is pasted at 3 a.m. must not
/// reach another context.
pub fn fix_command(global: &GlobalArgs, input: &InputArgs, analysis: &AnalysisArgs) -> String {
    let mut words = command_words(global, "fix");
    let mut flag = |name: &str, value: String| words.extend([name.to_owned(), value]);
    for (name, paths) in
        [("-f", &input.files), ("-k", &input.kustomizations), ("--with", &input.with), ("--pack", &global.packs)]
    {
        paths.iter().for_each(|path| flag(name, path.display().to_string()));
    }
    input.release.iter().for_each(|release| flag("--release", release.to_string()));
    input.exclude.iter().for_each(|pattern| flag("--exclude", pattern.clone()));
    input.stdin_filename.iter().for_each(|path| flag("--stdin-filename", path.clone()));
    input.without.iter().for_each(|object| flag("--without", object.clone()));
    analysis.registries.iter().for_each(|registry| flag("--registry", registry.to_string()));
    if analysis.stuck_after != Options::default().stuck_after {
        flag("--stuck-after", format!("{}s", analysis.stuck_after.as_secs()));
    }
    let switches = [("-R", input.recursive), ("--complete", input.complete), ("--demo", input.demo)];
    words.extend(switches.iter().filter(|(_, set)| *set).map(|(name, _)| (*name).to_owned()));
    shell(words)
}

/// A subcommand, with the flags that lead it to the same cluster.
pub fn command_words(global: &GlobalArgs, subcommand: &str) -> Vec<String> {
    ["kubectl", "extguard", subcommand].map(String::from).into_iter().chain(cluster_flags(global)).collect()
}

/// The flags that lead a command to the same cluster.
pub fn cluster_flags(global: &GlobalArgs) -> Vec<String> {
    let mut words = Vec::new();
    let mut flag = |name: &str, value: String| words.extend([name.to_owned(), value]);
    let connection = &global.connection;
    connection.kubeconfig.iter().for_each(|path| flag("--kubeconfig", path.display().to_string()));
    for (name, value) in [
        ("--context", &connection.context),
        ("--cluster", &connection.cluster),
        ("--server", &connection.server.as_deref().map(crate::model::redact::link)),
    ] {
        value.iter().for_each(|value| flag(name, value.clone()));
    }
    words
}
