//! Predicts that admission will refuse a plan's own writes, and adds the steps that let them through.

use std::borrow::Cow;

use crate::admission::{Cause, Refusal, Request, User, Webhooks, refusals};
use crate::model::{Object, Snapshot, View, kinds};
use crate::plan::{self, Action, Change, FieldPath, Plan, Step};

pub struct Cleared {
    pub plan: Plan,
    /// One line for each thing that is opened while the plan runs.
    pub notes: Vec<String>,
}

/// Orders the steps and opens what is broken and in their way. A deliberate denial is not overridden: the error
/// names it.
///
/// Nothing intercepts a write to a policy binding, and only policies intercept one to a webhook configuration. So
/// bindings come first, then configurations, then the rest, and each step finds the way cleared by those before it.
pub fn bypass_broken_admission(view: &View, plan: &Plan) -> Result<Cleared, String> {
    let mut steps = plan.steps.clone();
    // Other plans have an order of their own, such as a policy before its binding.
    if steps.iter().all(|step| matches!(step.action, Action::Edit(_) | Action::Open(_))) {
        steps.sort_by_key(tier);
    }
    let mut bypass = Bypass { view, state: Cow::Borrowed(view.snapshot), steps: Vec::new(), notes: Vec::new() };
    for step in steps {
        bypass.take(step)?;
    }
    Ok(Cleared { plan: Plan { steps: bypass.steps, ..plan.clone() }, notes: bypass.notes })
}

/// The order in which to write, so that no step is refused by what a later one mends.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Tier {
    PolicyBinding,
    /// Webhook configurations and policies.
    Admission,
    Other,
}

fn tier(step: &Step) -> Tier {
    if step.target.is(&kinds::POLICY_BINDING) || step.target.is(&kinds::MUTATING_POLICY_BINDING) {
        Tier::PolicyBinding
    } else if step.target.group == kinds::POLICY.group {
        Tier::Admission
    } else {
        Tier::Other
    }
}

/// The plan as far as it has been rebuilt.
struct Bypass<'a> {
    view: &'a View<'a>,
    /// The snapshot with the changes to admission and to namespaces that `steps` make, temporary ones too.
    state: Cow<'a, Snapshot>,
    steps: Vec<Step>,
    notes: Vec<String>,
}

impl Bypass<'_> {
    fn take(&mut self, step: Step) -> Result<(), String> {
        let lasting = match &step.action {
            Action::Open(edit) => Step { action: Action::Edit(edit.clone()), ..step.clone() },
            _ => step.clone(),
        };
        for refusal in self.refusals_of(&lasting) {
            let (opening, what) = match self.opening(&refusal) {
                Some(opening) => opening,
                // The server will say whether an uncertain denial is real, and loses nothing by it.
                None if !refusal.is_certain() => continue,
                None => return Err(format!("the write to {} would be refused: {}", step.target, refusal.reason)),
            };
            if !self.steps.contains(&opening) {
                self.take(opening)?;
                self.notes.push(format!("{what} while this runs, and puts it back: {}", refusal.reason));
            }
        }
        if tier(&step) != Tier::Other || step.target.is(&kinds::NAMESPACE) {
            self.state = Cow::Owned(plan::simulate(&self.state, &Plan::of([lasting]), self.view.now));
        }
        self.steps.push(step);
        Ok(())
    }

    fn refusals_of(&self, step: &Step) -> Vec<Refusal> {
        let (before, after) = (self.state.get(&step.target), plan::outcome(&self.state, step, self.view.now));
        let request = match (&step.action, before.map(AsRef::<Object>::as_ref), &after) {
            (Action::Create(_), _, Some(after)) => Request::create(after, User::Unknown),
            (Action::Edit(edit), Some(before), Some(after)) => {
                Request::update(before, after, User::Unknown).through(if edit.status { "status" } else { "" })
            }
            (Action::Nudge, Some(before), _) => Request::update(before, before, User::Unknown),
            (Action::Delete, Some(before), _) => Request::delete(before, User::Unknown),
            _ => return Vec::new(),
        };
        if let Cow::Borrowed(_) = self.state {
            return refusals(self.view, &request);
        }
        self.view.on_copy(&self.state, |view| refusals(view, &request))
    }

    /// The temporary step that gets a write past something broken, and what it does.
    fn opening(&self, refusal: &Refusal) -> Option<(Step, String)> {
        match &refusal.cause {
            Cause::DeadWebhook { webhook } | Cause::FaultyCondition { webhook } => {
                let step = Webhooks::of(self.view).named(&refusal.by, webhook)?.opened(self.view)?;
                Some((step, format!("sets webhook {webhook} to Ignore")))
            }
            Cause::MissingParameter { forgivable: true } => {
                let binding = self.state.get(&refusal.by)?;
                let change = Change::set(binding, FieldPath::of("spec.paramRef.parameterNotFoundAction"), "Allow");
                Some((
                    Step::open(binding, change),
                    format!("lets binding {} pass without its parameter", refusal.by.name),
                ))
            }
            Cause::MissingParameter { forgivable: false } | Cause::Denied { .. } => None,
        }
    }
}
