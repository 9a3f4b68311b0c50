//! Whether each finalizer has a controller that can clear it.

use std::sync::Arc;

use super::Edges;

use crate::backends::Workload;
use crate::graph::{Clause, Goal};
use crate::model::prose::{kubectl, listing};
use crate::model::{Assumption, Depth, Object, Text, Truth, kinds, redact};
use crate::packs::deletion::Finalizer;
use crate::waits::cause::{BlockReason, Cause};
use crate::waits::deletion::attribution::{Attribution, Condition, Controller};
use crate::waits::deletion::tie::Tie;
use crate::waits::subject::Subject;

const IS_THE_CONTROLLER: &str = "controller-is-this";
/// Of more workloads with equal signs, the rest are only counted. Each held object lists them.
const MAX_TIED: usize = 20;

impl<'a> Edges<'a, '_> {
    pub(super) fn finalizer(&mut self, object: &'a Arc<Object>, name: &Text) {
        let known = self.controllers.entry(object, name);
        let attribution = self.controllers.of(object, name);
        let cause = match attribution.as_ref() {
            Attribution::External(controller) => {
                let clause = format!("finalizer {name} is cleared by {controller}");
                let doubts = self.doubts_of_service(object, known);
                let cause = Cause::new(object, BlockReason::Working, clause).in_time();
                Cause { is_alarming: !doubts.is_empty(), ..cause }.noting(doubts)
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
            Attribution::Found { controllers, certain } => {
                let tie = self.controllers.tie(&attribution);
                let is_named = known.and_then(|known| known.controller.as_ref()).is_some_and(|named| {
                    let mut workloads = controllers.iter().filter_map(|each| self.view.snapshot.get(each.id()));
                    workloads.any(|workload| named.runs_as(workload))
                });
                // Any of the workloads that a pack names would do. Of others with equal signs, only one may.
                let tie = tie.as_ref().filter(|_| !is_named);
                let stopped = tie.and_then(|tie| controllers.get(tie.first_stopped?));
                let suspects = stopped.map_or(controllers.as_slice(), std::slice::from_ref);
                let Some(cause) = self.attended(object, name, suspects, *certain) else { return };
                match tie {
                    Some(tie) => stating_tie(cause, tie),
                    None => cause,
                }
            }
        };
        let advice = known.and_then(|known| known.advice.clone()).filter(|_| object.deleted.is_some());
        let mut cause = cause.through(name).noting(self.progress(object, name)).advising(advice);
        cause.is_alarming |= self.is_in_back_off(object);
        if cause.trouble == BlockReason::Unattended(Condition::NotReady) {
            let workload = cause.culprit().and_then(|id| Workload::of(self.view.snapshot.get(id)?));
            self.follow(&mut cause, workload.map(Subject::Workload));
        }
        self.blame(cause);
    }

    /// What says that a controller outside the cluster has never worked on the object.
    fn doubts_of_service(&self, object: &Object, known: Option<&Finalizer>) -> Vec<String> {
        let mut doubts: Vec<String> = Vec::new();
        for test in known.iter().flat_map(|known| &known.served) {
            if object.deleted.is_some() && test.holds(object) == Truth::False {
                let fallback = format!("its {} is not as its controller leaves it", test.field.as_str());
                doubts.push(sign(test.otherwise.as_ref().unwrap_or(&fallback)));
            }
        }
        doubts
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
            Condition::Running if controllers.iter().all(|each| self.stops_before(each, object)) => {
                let home = kinds::NAMESPACE.object("", &id.namespace);
                let state = format!("The pods in {home} go before all else in it, so {id} would be gone by then");
                Cause { related_objects: losses(controller), ..cause(BlockReason::Race, Some(state)) }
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
                IS_THE_CONTROLLER,
                format!("{id} is the controller, for which the signs are weak"),
            ))
        })
    }

    fn stops_before(&self, controller: &Controller, object: &Object) -> bool {
        controller.runner.as_ref().is_some_and(|runner| self.pods_go_before(&object.id, &runner.namespace))
    }

    fn way_back(&self, controller: &Controller) -> Option<String> {
        let home = self.view.snapshot.get(&kinds::NAMESPACE.object("", &controller.account.namespace));
        match controller.condition {
            Condition::Running | Condition::ScaledToZero => None,
            Condition::NotReady => {
                Some(format!("To see why it is down: {}", kubectl("extguard why", controller.id(), &[])))
            }
            Condition::LacksRights if home.is_none_or(|namespace| namespace.deleted.is_none()) => {
                Some("Best, give it its rights back for a while, and let it finish.".into())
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
        let known = self.controllers.entry(object, &finalizer.into());
        let paths = known.map_or(&[][..], |known| &known.progress);
        if !paths.is_empty() {
            self.view.find(&object.id, Depth::SelectedFields);
        }
        let mut texts: Vec<String> = Vec::new();
        for text in paths.iter().flat_map(|path| path.texts(object)) {
            // Controllers tend to repeat their last error in the description of their last operation.
            if !texts.iter().any(|earlier| earlier.contains(&text)) {
                texts.push(text);
            }
        }
        texts.iter().map(|text| format!("{} reports: {}", object.id, redact::message(text))).collect()
    }
}

fn stating_tie(mut cause: Cause, tie: &Tie) -> Cause {
    let Some(named) = cause.culprit().cloned() else { return cause };
    cause.reason.evidence.insert(0, tie.evidence.clone());
    cause.related_objects.extend(tie.workloads.iter().filter(|id| **id != named).take(MAX_TIED).cloned());
    // Where all fare alike badly, it does not matter which one it is.
    let all_fail = tie.all_are_down || cause.trouble == BlockReason::Race;
    if all_fail || cause.reason.assumptions.iter().any(|assumption| assumption.id == IS_THE_CONTROLLER) {
        return cause;
    }
    cause.assuming(Assumption::new(IS_THE_CONTROLLER, format!("of these, {named} is the controller")))
}

fn sign(line: &str) -> String {
    format!("Evidence: {line}")
}
