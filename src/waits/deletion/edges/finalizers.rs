//! Whether each finalizer has a controller that can clear it.

use std::sync::Arc;

use super::Edges;

use crate::backends::Workload;
use crate::graph::{Clause, Goal};
use crate::model::prose::{kubectl, listing};
use crate::model::{Assumption, Depth, Object, Text, kinds};
use crate::waits::cause::{BlockReason, Cause};
use crate::waits::deletion::attribution::{Attribution, Condition, Controller};
use crate::waits::subject::Subject;

impl<'a> Edges<'a, '_> {
    pub(super) fn finalizer(&mut self, object: &'a Arc<Object>, name: &Text) {
        let known = self.inputs.packs.deletion.finalizer(&object.id.group_kind(), name);
        let cause = match self.controllers.of(object, name).as_ref() {
            Attribution::External(controller) => {
                Cause::new(object, BlockReason::Working, format!("finalizer {name} is cleared by {controller}"))
                    .in_time()
            }
            Attribution::Unknown { name: controller, evidence } => {
                let reason = match controller {
                    Some(controller) => format!("finalizer {name} is cleared by {controller}, which cannot be found"),
                    None => format!("finalizer {name} has no controller that can be named"),
                };
                let cause =
                    Cause::new(object, BlockReason::Unclaimed, reason).noting(evidence.iter().map(|line| sign(line)));
                cause.assuming(Assumption::of(
                    "no-unseen-controller",
                    "no controller works on it from outside the cluster, or under general rights",
                ))
            }
            Attribution::Found { controllers, certain } => match self.attended(object, name, controllers, *certain) {
                Some(cause) => cause,
                None => return,
            },
        };
        let advice = known.and_then(|known| known.advice.clone()).filter(|_| object.deleted.is_some());
        let mut cause = cause.through(name).noting(self.progress(object, name)).advising(advice);
        if cause.trouble == BlockReason::Unattended(Condition::NotReady) {
            let workload = cause.culprit().and_then(|id| Workload::of(self.view.snapshot.get(id)?));
            self.follow(&mut cause, workload.map(Subject::Workload));
        }
        self.blame(cause);
    }

    fn attended(
        &self,
        object: &'a Arc<Object>,
        name: &str,
        controllers: &[Controller],
        certain: bool,
    ) -> Option<Cause> {
        let losses = |controller: &'_ Controller| {
            controller.losses(|id| self.races(object, id)).into_iter().cloned().collect::<Vec<_>>()
        };
        let safe = controllers.iter().find(|each| each.condition == Condition::Running && losses(each).is_empty());
        let controller = safe.or(controllers.first())?;
        let (id, account, condition) = (controller.id(), &controller.account, controller.condition);
        let reason = match controller.runner {
            Some(_) => Clause::naming(format!("finalizer {name} is cleared by"), id),
            None => Clause::naming(format!("finalizer {name} is cleared by a controller that ran as"), id),
        };
        let cause = |trouble: BlockReason, state: Option<String>| {
            let cause = Cause::new(object, trouble, reason.clone()).on(id, Goal::RUNNING).noting(state);
            cause.noting(controller.evidence.iter().map(|line| sign(line)))
        };
        let down = |state: String| cause(BlockReason::Unattended(condition), Some(state));
        let cause = match condition {
            Condition::Running if safe.is_some() => {
                let logs = object.deleted.map(|_| format!("Its logs should say more: {}", kubectl("logs", id, &[])));
                cause(BlockReason::Working, None).in_time().advising(logs)
            }
            Condition::Running => {
                let lost = losses(controller);
                let state = format!("A race: {} would be deleted at the same time, in no set order", listing(&lost, 3));
                let cause = Cause { related_objects: lost, ..cause(BlockReason::Race, Some(state)) };
                cause.assuming(Assumption::of("loses-race", "the controller loses the race, as it usually does"))
            }
            Condition::NotReady => down(format!("{id} has no ready pod")).in_time(),
            Condition::ScaledToZero => down(format!("{id} is scaled to zero")),
            Condition::LacksAccount => down(format!("{account} is gone, so {id} cannot call the API")),
            Condition::LacksRights => down(format!("No binding lets {account} update it"))
                .assuming(Assumption::of("rights-by-rbac", "nothing but RBAC gives it rights")),
            Condition::NoWorkload => down(format!("Nothing in this cluster runs as {account}"))
                .assuming(Assumption::of("no-outside-controller", "nothing outside it does either")),
            Condition::Gone => down(format!("{account} is gone, and its workload too")),
        };
        let cause = cause.advising(self.way_back(controller));
        Some(if certain {
            cause
        } else {
            cause.assuming(Assumption::new(
                "controller-is-this",
                format!("{id} is the controller, for which the signs are weak"),
            ))
        })
    }

    fn way_back(&self, controller: &Controller) -> Option<String> {
        let home = self.view.snapshot.get(&kinds::NAMESPACE.object("", &controller.account.namespace));
        match controller.condition {
            Condition::Running | Condition::ScaledToZero => None,
            Condition::NotReady => {
                Some(format!("To see why it is down: {}", kubectl("extguard why", controller.id(), &[])))
            }
            _ if home.is_some_and(|namespace| namespace.deleted.is_some()) => Some(format!(
                "Best, run the controller again, from another namespace: nothing can be created in {} now.",
                controller.account.namespace
            )),
            _ => Some("Best, install the controller again with its account and rights, and let it finish.".into()),
        }
    }

    /// What the controller last said of the object.
    pub(super) fn progress(&self, object: &Object, finalizer: &str) -> Vec<String> {
        let known = self.inputs.packs.deletion.finalizer(&object.id.group_kind(), finalizer);
        let paths = known.map_or(&[][..], |known| &known.progress);
        if !paths.is_empty() {
            self.view.find(&object.id, Depth::SelectedFields);
        }
        paths.iter().flat_map(|path| path.texts(object)).map(|text| format!("{} reports: {text}", object.id)).collect()
    }
}

fn sign(line: &str) -> String {
    format!("Evidence: {line}")
}
