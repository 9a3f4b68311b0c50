//! A change that a rule offers, and what identifies it.

use serde::Serialize;

use super::put_back::PutBack;
use super::{Cost, Preference};
use crate::model::ObjectRef;
use crate::plan::{Action, FieldPath, Plan, Proposal, Safety};

/// What a fix does. The names are part of the JSON output, so they are only ever added to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FixKind {
    /// Adds a match condition to a webhook.
    ExemptWrite,
    /// Narrows a webhook's namespace selector.
    ExemptNamespace,
    /// Narrows a webhook's object selector.
    ExemptLabel,
    /// Drops a resource from a webhook's rules.
    ExemptResource,
    LabelNamespace,
    LabelPods,
    /// Sets `failurePolicy: Ignore` while the plan runs.
    OpenWebhook,
    /// Sets `failurePolicy: Ignore` for good.
    IgnoreFailures,
    LowerTimeout,
    RemoveWebhook,
    /// Points a webhook, an APIService or a conversion at another Service.
    Repoint,
    RemoveApiService,
    /// Deletes custom resources that cannot be converted.
    DeleteInstances,
    AllowMissingParameter,
    DropParameterNamespace,
    RemoveBinding,
    /// Writes the status that another object's deletion waits for.
    RestoreStatus,
    UnblockOwner,
    RemoveFinalizer,
    ScaleUp,
    RecreateServiceAccount,
    /// Binds a controller to a role until it has cleared its finalizer.
    LendRights,
    RecreateNamespace,
    /// Creates a namespace again only to delete it with what was left in it.
    ClearNamespace,
    /// Ends a controller's back-off.
    Retry,
    /// Ends a pause.
    Resume,
    SkipHook,
    RestartController,
    EvictExtension,
    RemoveExtension,
    RenameHandler,
    /// Changes the labels, annotations and references that say who owns an object.
    RewriteMarks,
    LoosenBudget,
    /// Leaves the pods that have no scale out of a budget's selector.
    NarrowBudget,
    RemoveBudget,
    /// Lets a budget allow the eviction of pods that are not ready.
    AllowUnready,
    Uncordon,
    /// Lets a rollout stop old pods before the new ones are ready.
    ChangeStrategy,
    /// Adds the out-of-service taint.
    FenceNode,
}

/// Tells the fixes of one finding apart, and stays the same when the fix is planned again. Choose a fix by this, never
/// by its summary or its position.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FixId {
    pub kind: FixKind,
    /// The objects that it writes, apart from nudges and from what is opened to let it through.
    pub targets: Vec<ObjectRef>,
    /// The fields that it writes, which tell apart two fixes of one object.
    #[serde(skip)]
    fields: Vec<FieldPath>,
}

impl FixId {
    fn new(kind: FixKind, plan: &Plan) -> FixId {
        let mut id = FixId { kind, targets: Vec::new(), fields: Vec::new() };
        for step in &plan.steps {
            if matches!(step.action, Action::Edit(_) | Action::Open(_) | Action::Create(_) | Action::Delete) {
                id.targets.push(step.target.clone());
                id.fields.extend(step.changes().iter().map(|change| change.path.clone()));
            }
        }
        id.targets.sort();
        id.targets.dedup();
        id
    }
}

/// A proposal for ending one finding, with what the engine has learnt about it.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Fix {
    #[serde(flatten)]
    pub id: FixId,
    #[serde(flatten)]
    pub proposal: Proposal,
    /// Whether `fix --all` may choose it. No rule sets this: the engine decides it from what the plan does.
    pub unattended: bool,
    /// Why `fix --all` may not choose it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needs_decision: Option<String>,
    /// False for first aid, which gets things moving and leaves the cause.
    pub cures: bool,
    /// Its writes that a program will undo. The engine finds them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub put_back: Vec<PutBack>,
    #[serde(skip)]
    pub cost: Cost,
}

impl Fix {
    pub fn new(kind: FixKind, safety: Safety, summary: impl Into<String>, plan: Plan) -> Fix {
        Fix::of(kind, Proposal::new(safety, summary, plan))
    }

    pub fn of(kind: FixKind, proposal: Proposal) -> Fix {
        let mut cost = Cost::default();
        if matches!(kind, FixKind::RemoveFinalizer | FixKind::ClearNamespace | FixKind::SkipHook) {
            cost.preference = Preference::LastResort;
        }
        let id = FixId::new(kind, &proposal.plan);
        Fix { id, proposal, unattended: false, needs_decision: None, cures: true, put_back: Vec::new(), cost }
    }

    pub fn noting(mut self, side_effect: impl Into<String>) -> Fix {
        self.proposal.note([side_effect.into()]);
        self
    }

    pub fn first_aid(self) -> Fix {
        Fix { cures: false, ..self }
    }
}
