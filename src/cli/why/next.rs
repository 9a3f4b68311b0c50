//! The commands to run after a `why`.

use console::style;

use crate::cli::analysis::{AnalysisArgs, fix_command};
use crate::cli::session::{GlobalArgs, InputArgs, Session};
use crate::engine;
use crate::model::prose::{count, kubectl, shell};
use crate::model::{Snapshot, View};
use crate::render::printable;
use crate::rules::{Context, Finding, Options};
use crate::waits::{Explanation, Question, Root};

const MAX_OF_A_KIND: usize = 3;

/// The flags that make another command see the same cluster, each with a space in front.
pub struct Next {
    reading: String,
    /// For `delete`, whose `-f` names what to delete.
    deleting: String,
}

impl Next {
    pub fn new(global: &GlobalArgs, input: &InputArgs, analysis: &AnalysisArgs) -> Next {
        let flags = |input| fix_command(global, input, analysis).trim_start_matches("kubectl extguard fix").to_owned();
        let from = input.files.iter().map(|path| format!(" --from {}", shell([path.to_string_lossy()])));
        let rest = InputArgs { files: Vec::new(), with: Vec::new(), ..input.clone() };
        Next { reading: flags(input), deleting: from.collect::<String>() + &flags(&rest) }
    }

    /// Under a heading; empty if there are none.
    pub async fn steps(
        &self,
        session: &Session,
        snapshot: &mut Snapshot,
        options: &Options,
        explanation: &Explanation,
    ) -> String {
        let is_about =
            |finding: &Finding| finding.objects.iter().any(|id| explanation.root_causes.binary_search(id).is_ok());
        let mut steps: Vec<(String, String)> = Vec::new();
        if !explanation.root_causes.is_empty() {
            let check = |view: &View<'_>| {
                engine::check_where(&Context::new(view, &session.packs, options), MAX_OF_A_KIND, is_about)
            };
            let findings = session.analyse(snapshot, check).await;
            for finding in findings.iter().filter(|each| !each.fixes.is_empty()).take(MAX_OF_A_KIND) {
                let what = format!("{} for {}", count(finding.fixes.len(), "fix"), finding.rule);
                steps.push((format!("kubectl extguard fix {}{}", finding.id, self.reading), what));
            }
        }
        let held = explanation.causes.iter().filter(|root| root.decisive).filter_map(|root| root.holds.first());
        for id in held.filter(|id| id.cluster.is_some()).take(MAX_OF_A_KIND) {
            steps.push((kubectl("extguard why", id, &[]), "go on in that cluster".into()));
        }
        if let Some((_, role)) = explanation.trails.first() {
            let command = kubectl("extguard why", &explanation.object, &["--seed-context", "CONTEXT"]);
            steps.push((command + &self.reading, format!("the trail goes on in the {role} cluster")));
        }
        let needs_order = !explanation.dependents.is_empty() || explanation.causes.iter().any(Root::is_cured_by_order);
        if explanation.question == Question::IfDeleted && needs_order {
            let include =
                explanation.dependents.iter().any(|each| each.reason.is_certain()).then_some("--include-dependents");
            let flags: Vec<&str> = include.into_iter().chain(["--dry-run=client"]).collect();
            let command = kubectl("extguard delete", &explanation.object, &flags);
            steps.push((command + &self.deleting, "see an order that finishes".into()));
        }
        let heading = steps.first().map(|_| format!("\n{}\n", style("Next").bold()));
        let line = |(command, what): &(String, String)| {
            format!("  {}   # {}\n", style(printable(command)).green(), printable(what))
        };
        heading.into_iter().chain(steps.iter().map(line)).collect()
    }
}
