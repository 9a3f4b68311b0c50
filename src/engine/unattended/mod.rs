//! Decides what `fix --all` may do. It runs unwatched on clusters with tenants, so it must override nobody, and nobody
//! who may only edit objects in a namespace must be able to steer it.
//!
//! A fix is judged by the writes of its plan, not by its rule or its words. The writes that are allowed are listed
//! here and every other is refused, so the fix of a new rule needs the finding's id until this list says otherwise:
//!
//! - a narrow exemption from a webhook, for a cycle that no tenant can have made up (see [`cycle`]);
//! - removing a webhook whose Service is gone, unless that may only have moved;
//! - removing a placeholder that extguard itself left behind;
//! - ending a wait among objects whose deletion was asked for, without skipping any clean-up.
//!
//! A tenant can bring the last about, by deleting objects that own each other. The writes then stay on those very
//! objects, which that tenant may edit anyway, and nothing is opened for them.

mod cycle;

use std::cell::OnceCell;
use std::fmt;
use std::sync::Arc;

use crate::admission::{Webhook, Webhooks};
use crate::backends::{Health, health};
use crate::cluster_api::{EXTENSION_CONFIG, PLACEHOLDER};
use crate::model::{ObjectRef, kinds};
use crate::plan::{Action, Change, Edit, FieldPath, Safety, Segment, Step};
use crate::rules::{self, Context, Finding, Fix};

/// Why a fix needs a person's decision.
#[derive(Clone, Debug, PartialEq)]
pub enum Objection {
    Irreversible,
    LeavesTheCause,
    /// This program will undo it.
    PutBack(String),
    CallsExtensions,
    /// It lets requests past this webhook configuration or policy binding while it runs.
    Opens(Box<ObjectRef>),
    Creates(Box<ObjectRef>),
    Removes(Box<ObjectRef>),
    Changes(Box<ObjectRef>, FieldPath),
    /// The Service of a leftover webhook may have moved here.
    MayHaveMoved(Box<ObjectRef>),
    /// Not all Services were read, so the one of a leftover webhook may have moved.
    ServicesUnseen,
    /// The cycle passes through this object only by what its own namespace says.
    Unproven(Box<ObjectRef>),
}

impl fmt::Display for Objection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Objection::Irreversible => write!(f, "undo cannot reverse it"),
            Objection::LeavesTheCause => write!(f, "it leaves the cause in place"),
            Objection::PutBack(program) => write!(f, "{program} will put it back"),
            Objection::CallsExtensions => write!(f, "it calls extensions"),
            Objection::Opens(object) => write!(f, "it lets all requests past {object} while it runs"),
            Objection::Creates(object) => write!(f, "it creates {object}"),
            Objection::Removes(object) => write!(f, "it removes {object}"),
            Objection::Changes(object, field) => write!(f, "it changes {field} of {object}"),
            Objection::MayHaveMoved(service) => write!(f, "the webhook's Service may have moved to {service}"),
            Objection::ServicesUnseen => write!(f, "the webhook's Service may have moved to where it was not seen"),
            Objection::Unproven(object) => write!(
                f,
                "only a name, address or annotation that an editor of a namespace can set puts {object} on the \
                 cycle, and no failing pod bears that out"
            ),
        }
    }
}

/// Judges the fixes of one finding.
pub struct Judge<'a> {
    context: &'a Context<'a>,
    finding: &'a Finding,
    /// The changes to webhook configurations that the finding's cycle has earned. Few fixes need them.
    exemptions: OnceCell<Result<cycle::Earned, Objection>>,
}

impl<'a> Judge<'a> {
    pub fn new(context: &'a Context<'a>, finding: &'a Finding) -> Judge<'a> {
        Judge { context, finding, exemptions: OnceCell::new() }
    }

    /// Pass the fix as it will run, with the steps that open the way for it.
    pub fn allows(&self, fix: &Fix) -> Result<(), Objection> {
        if fix.proposal.safety == Safety::Irreversible {
            return Err(Objection::Irreversible);
        }
        if let Some(put_back) = fix.put_back.first() {
            return Err(Objection::PutBack(put_back.by.clone()));
        }
        if !fix.cures {
            return Err(Objection::LeavesTheCause);
        }
        for step in &fix.proposal.plan.steps {
            self.allows_step(step)?;
        }
        if fix.proposal.plan.leaves_no_trace()
            && !fix.proposal.plan.steps.iter().any(|step| step.action == Action::Delete)
        {
            return Err(Objection::LeavesTheCause);
        }
        Ok(())
    }

    fn allows_step(&self, step: &Step) -> Result<(), Objection> {
        let target = &step.target;
        match &step.action {
            Action::Wait(_) | Action::DoneIf(_) | Action::Nudge | Action::GiveBack(_) => Ok(()),
            Action::Probe => Err(Objection::CallsExtensions),
            Action::Open(_) => Err(Objection::Opens(target.clone().into())),
            Action::Create(_) => Err(Objection::Creates(target.clone().into())),
            Action::Delete | Action::Edit(_) if self.is_placeholder(target) => Ok(()),
            Action::Delete => {
                let webhooks = self.webhooks_of(target);
                if webhooks.is_empty() {
                    return Err(Objection::Removes(target.clone().into()));
                }
                webhooks.iter().try_for_each(|webhook| self.allows_removal(webhook))
            }
            Action::Edit(edit) => edit.changes.iter().try_for_each(|change| self.allows_change(target, edit, change)),
        }
    }

    fn allows_change(&self, target: &ObjectRef, edit: &Edit, change: &Change) -> Result<(), Objection> {
        let is_precondition = change.before == change.after;
        if is_precondition || self.ends_a_wait_in_deletion(target, edit, change) {
            return Ok(());
        }
        let webhooks = self.webhooks_of(target);
        if let Some(webhook) = webhooks.iter().find(|webhook| webhook.path() == change.path)
            && change.after.is_none()
        {
            return self.allows_removal(webhook);
        }
        if !webhooks.is_empty() {
            let earned = self.exemptions.get_or_init(|| cycle::earned_exemptions(self.context, self.finding));
            let earned = earned.as_ref().map_err(Objection::clone)?;
            if earned.includes(self.context, target, change) {
                return Ok(());
            }
        }
        Err(Objection::Changes(target.clone().into(), change.path.clone()))
    }

    fn allows_removal(&self, webhook: &Webhook) -> Result<(), Objection> {
        let view = self.context.view;
        let Some(endpoint) = webhook.endpoint.as_ref().filter(|endpoint| health(view, endpoint) == Health::Gone) else {
            return Err(Objection::Removes(webhook.configuration.clone().into()));
        };
        for service in rules::namesakes(view, endpoint) {
            // One that something else calls already is another vendor's.
            if rules::caller_of(view, &service).is_none() {
                return Err(Objection::MayHaveMoved(service.into()));
            }
        }
        if !view.snapshot.covers(&kinds::SERVICE, "") {
            return Err(Objection::ServicesUnseen);
        }
        Ok(())
    }

    /// Setting the status of an object that is being deleted, or making one of its owner references non-blocking.
    fn ends_a_wait_in_deletion(&self, target: &ObjectRef, edit: &Edit, change: &Change) -> bool {
        let is_deleted = self.context.view.snapshot.get(target).is_some_and(|object| object.deleted.is_some());
        let unblocks_owner = change.path.0.starts_with(&FieldPath::of("metadata.ownerReferences").0)
            && change.path.0.last() == Some(&Segment::Key("blockOwnerDeletion".into()))
            && change.after == Some(false.into());
        ((is_deleted && edit.status) || unblocks_owner) && self.finding.objects.contains(target)
    }

    fn is_placeholder(&self, target: &ObjectRef) -> bool {
        let object = self.context.view.snapshot.get(target);
        target.is(&EXTENSION_CONFIG) && object.is_some_and(|object| object.label(PLACEHOLDER).is_some())
    }

    /// Empty for anything but a webhook configuration.
    fn webhooks_of(&self, target: &ObjectRef) -> Vec<Arc<Webhook>> {
        Webhooks::of(self.context.view).in_configuration(target).to_vec()
    }
}
