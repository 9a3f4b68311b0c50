//! The rules. Each has one file with its check and its fixes, and one page in `docs/rules` that `explain` prints.

mod acceptance;
mod backends;
mod coldstart;
mod cost;
mod deletion;
mod extensions;
mod finding;
mod fix;
mod installer_stuck;
mod maintenance;
mod ownership;
pub mod put_back;
mod unchecked;

use std::collections::BTreeSet;
use std::rc::Rc;

use jiff::SignedDuration;

pub use acceptance::{IGNORE, accepted_rules};
pub use backends::{backends_to_probe, caller_of, namesakes, requests_of};
pub use coldstart::{COLD_START_CYCLE, narrow_exemptions};
pub use cost::{Cost, Loss, Preference, Reach};
pub use finding::{Finding, Severity};
pub use fix::{Fix, FixKind};
pub use ownership::fight_suspects;
pub use unchecked::unchecked;

use crate::model::{ObjectRef, Text, View};
use crate::packs::Packs;
use crate::waits::startup::RegistryHost;
use crate::waits::{Inputs, Scenario, Start, Waits};

pub struct Rule {
    pub name: &'static str,
    /// Markdown: a title, a one-sentence paragraph, then the rest.
    pub manual: &'static str,
    pub check: fn(&Context) -> Vec<Finding>,
}

impl Rule {
    pub fn summary(&self) -> String {
        self.manual.split("\n\n").nth(1).unwrap_or_default().replace('\n', " ")
    }
}

pub fn all() -> impl Iterator<Item = &'static Rule> {
    [
        coldstart::RULES,
        backends::RULES,
        deletion::RULES,
        extensions::RULES,
        ownership::RULES,
        installer_stuck::RULES,
        maintenance::RULES,
    ]
    .into_iter()
    .flatten()
}

/// What the user can tell the analyses.
#[derive(Clone, Debug)]
pub struct Options {
    pub registries: Vec<RegistryHost>,
    /// How long a deletion may take before it counts as stuck, where only time can tell.
    pub stuck_after: SignedDuration,
}

impl Default for Options {
    fn default() -> Self {
        Options { registries: Vec::new(), stuck_after: SignedDuration::from_mins(1) }
    }
}

/// What a trial changed or is about. A rule may skip whatever cannot involve it, which keeps trials cheap.
#[derive(Debug, Default)]
pub struct Focus {
    /// The plan's targets, and the objects of the finding that it should end.
    pub objects: BTreeSet<ObjectRef>,
    /// Namespaces whose labels the plan changes.
    pub namespaces: BTreeSet<Text>,
    /// The namespaces of `objects`, and of those whose status the plan outdates.
    pub homes: BTreeSet<Text>,
    /// Whether the plan may make admission intercept a request that it did not intercept before.
    pub widens_admission: bool,
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub view: &'a View<'a>,
    pub packs: &'a Packs,
    pub options: &'a Options,
    /// False when only the findings are wanted: a rule may then skip a costly search for fixes.
    pub wants_fixes: bool,
    pub focus: Option<&'a Focus>,
}

impl<'a> Context<'a> {
    pub fn new(view: &'a View<'a>, packs: &'a Packs, options: &'a Options) -> Context<'a> {
        Context { view, packs, options, wants_fixes: false, focus: None }
    }

    pub fn inputs(&self) -> Inputs<'a> {
        Inputs {
            registries: &self.options.registries,
            stuck_after: self.options.stuck_after,
            ..Inputs::new(self.view, self.packs)
        }
    }

    pub fn cold_start(&self) -> Rc<Waits> {
        let start = match self.focus {
            Some(focus) if !focus.widens_admission => {
                Start::Around { objects: &focus.objects, namespaces: &focus.namespaces }
            }
            _ => Start::Everywhere,
        };
        Waits::of(&self.inputs(), &Scenario::ColdStart, start)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_rule_has_a_manual_that_the_index_links() {
        let index = include_str!("../../docs/rules/README.md");
        for rule in super::all() {
            assert!(rule.manual.starts_with(&format!("# {}\n\n", rule.name)), "{}", rule.name);
            assert!(index.contains(&format!("({}.md)", rule.name)), "{}", rule.name);
        }
    }
}
