//! What a writing command prints for a program, once, when it ends.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use crate::model::{ClusterIdentity, ObjectRef};
use crate::plan::{Action, Proposal, Safety};
use crate::render::{self, Format};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<ClusterIdentity>,
    pub context: Option<&'a str>,
    pub dry_run: bool,
    pub succeeded: bool,
    /// Set once something was written.
    pub run: Option<String>,
    pub plans: Vec<Shown<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commands: Option<&'a [String]>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Shown<'a> {
    summary: &'a str,
    safety: Safety,
    side_effects: &'a [String],
    source_patches: &'a [String],
    /// What it edits, creates or deletes.
    objects: BTreeSet<&'a ObjectRef>,
}

impl Shown<'_> {
    pub fn of(proposal: &Proposal) -> Shown<'_> {
        let Proposal { summary, safety, plan, side_effects, source_patches } = proposal;
        let changes = |action: &Action| {
            matches!(action, Action::Edit(_) | Action::Open(_) | Action::Create(_) | Action::Delete | Action::Nudge)
        };
        let objects = plan.steps.iter().filter(|step| changes(&step.action)).map(|step| &step.target).collect();
        Shown { summary, safety: *safety, side_effects, source_patches, objects }
    }
}

impl Report<'_> {
    pub fn render(&self, format: Format) -> Result<String> {
        if format != Format::Name {
            return render::document(format, "Change", self);
        }
        // The next command of a pipe would take a name for an object that was changed.
        let plans = self.plans.iter().filter(|_| self.succeeded);
        let objects: BTreeSet<&ObjectRef> = plans.flat_map(|plan| &plan.objects).copied().collect();
        Ok(render::names(objects))
    }
}
