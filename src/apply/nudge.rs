//! Wakes controllers that are in back-off, by adding an annotation and removing it again, or with the annotation that
//! their pack names. Always best effort.

use jiff::Timestamp;
use serde_json::Value;

use super::edit::Purpose;
use super::journal::Record;
use super::observe::{as_object, is_ready, selector};
use super::{Executor, Failure};
use crate::kinds::{Pod, Workload, is_made_by};
use crate::model::{Json, Object, ObjectRef, Truth, kinds};
use crate::plan::{Action, Change, Edit, FieldPath, NUDGE, State, Step, Until, Wake};
use crate::source::ApiError;

impl Executor<'_> {
    pub(super) async fn nudge_step(&self, step: &Step) {
        let mut retry = self.retry();
        while let Err(failure) = self.nudge(&step.target).await {
            if !retry.outlasts_lag().await {
                return self.warn(format!("could not nudge {}: {failure}", step.target));
            }
        }
        self.tell(format!("{} nudged", step.target));
    }

    pub(super) async fn nudge_quietly(&self, object: &ObjectRef) {
        let _ = self.nudge(object).await;
    }

    /// Nudges whatever has to act for the state to be reached, if it is behind.
    pub(super) async fn hasten(&self, until: &Until) {
        for laggard in self.laggards(until).await.unwrap_or_default() {
            let _ = self.touch(&laggard).await;
        }
    }

    async fn nudge(&self, object: &ObjectRef) -> Result<(), Failure> {
        let failed = |error: ApiError| Failure::Failed(error.to_string());
        let version = self.basis.get(object).map(|seen| seen.version.as_str());
        let Some(live) = self.api.find(object, version).await.map_err(failed)? else { return Ok(()) };
        for maker in self.pod_makers(&live).await.map_err(failed)? {
            self.touch(&maker).await?;
        }
        Ok(())
    }

    /// The annotation is a request, which the controller removes once it has seen it, so nothing is taken back.
    async fn wake(&self, object: &Object, wake: &Wake) -> Result<(), Failure> {
        match object.annotations.get(&wake.annotation) {
            None => (),
            Some(value) if *value == wake.value => return Ok(()),
            // Someone has asked for something else, which must not be lost.
            Some(value) => return Err(Failure::Failed(format!("it has {}={value} already", wake.annotation))),
        }
        let change = Change::set(object, FieldPath::annotation(&wake.annotation), wake.value.clone());
        let step = Step::on(object, Action::Nudge);
        let written = self.edit(&step, &Edit { changes: vec![change], ..Edit::default() }, Purpose::Nudge).await;
        let openings = std::mem::take(&mut self.memory().openings);
        for opening in openings {
            if opening.purpose == Purpose::Nudge && opening.step == step {
                self.record(&Record::Closed { number: opening.number });
            } else {
                self.memory().openings.push(opening);
            }
        }
        written.map(|_| ())
    }

    async fn touch(&self, object: &Object) -> Result<(), Failure> {
        let wake = self.memory().wakes.get(&object.id).cloned();
        if let Some(wake) = wake {
            return self.wake(object, &wake).await;
        }
        let change = Change::set(object, FieldPath::annotation(NUDGE), Timestamp::now().to_string());
        let step = Step::on(object, Action::Nudge);
        self.edit(&step, &Edit { changes: vec![change], ..Edit::default() }, Purpose::Nudge).await?;
        let openings = self.memory().openings.clone();
        for opening in openings.iter().rev().filter(|each| each.purpose == Purpose::Nudge && each.step == step) {
            if let Err(failure) = self.close(opening).await {
                self.warn(format!("a nudge's annotation is left: {failure}"));
            }
        }
        Ok(())
    }

    /// For a Deployment, its ReplicaSets: they are what backs off, and they would keep a copy of its annotation.
    async fn pod_makers(&self, live: &Value) -> Result<Vec<Object>, ApiError> {
        let object = as_object(live).ok_or_else(ApiError::undecodable)?;
        let Some(selector) = selector(live).filter(|_| object.id.is(&kinds::DEPLOYMENT)) else {
            return Ok(vec![object]);
        };
        let mut sets = self.list(&kinds::REPLICA_SET, &object.id.namespace, &selector).await?;
        sets.retain(|set| is_made_by(set, &object) && Workload::of(set).is_some_and(|set| set.replicas > 0));
        Ok(sets)
    }

    async fn laggards(&self, until: &Until) -> Result<Vec<Object>, ApiError> {
        let Some(object) = until.nudged() else { return Ok(Vec::new()) };
        let Some(live) = self.api.find(&object, None).await? else { return Ok(Vec::new()) };
        let is_behind = match until.state {
            State::Running => {
                let mut pods = self.pods(&object, &live).await?;
                pods.retain(|pod| Pod::is_active(pod) == Truth::True);
                let mut makers = self.pod_makers(&live).await?;
                makers.retain(|maker| {
                    let wanted = Workload::of(maker).map_or(1, |workload| workload.replicas.max(1));
                    let made = pods.iter().filter(|pod| is_made_by(pod, maker)).count();
                    (made as i64) < wanted
                });
                return Ok(makers);
            }
            State::Serving => self.pods(&object, &live).await?.iter().any(is_ready),
            // Without conditions, the namespace controller has yet to make its first attempt.
            _ => live.text("metadata.deletionTimestamp").is_some() && !live.list("status.conditions").is_empty(),
        };
        Ok(if is_behind { Vec::from_iter(as_object(&live)) } else { Vec::new() })
    }
}
