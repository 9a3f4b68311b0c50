//! Wakes controllers that are in back-off, by adding an annotation and removing it again. Always best effort.

use jiff::Timestamp;
use serde_json::Value;

use super::edit::Purpose;
use super::observe::{is_live, is_owned_by, is_ready, selector};
use super::{Executor, Failure};
use crate::model::{Json, ObjectRef, kinds};
use crate::plan::{Action, Change, Edit, FieldPath, NUDGE, State, Step, Until};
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
        for (object, live) in self.laggards(until).await.unwrap_or_default() {
            let _ = self.touch(&object, &live).await;
        }
    }

    async fn nudge(&self, object: &ObjectRef) -> Result<(), Failure> {
        let failed = |error: ApiError| Failure::Failed(error.to_string());
        let version = self.basis.get(object).map(|seen| seen.version.as_str());
        let Some(live) = self.api.find(object, version).await.map_err(failed)? else { return Ok(()) };
        for (object, live) in self.pod_makers(object, live).await.map_err(failed)? {
            self.touch(&object, &live).await?;
        }
        Ok(())
    }

    async fn touch(&self, object: &ObjectRef, live: &Value) -> Result<(), Failure> {
        let path = FieldPath::annotation(NUDGE);
        let change = Change { before: path.get(live).cloned(), after: Some(Timestamp::now().to_string().into()), path };
        let version = live.text("apiVersion").and_then(|text| text.rsplit('/').next()).unwrap_or_default().into();
        let uid = live.text("metadata.uid").unwrap_or_default().into();
        let step = Step { target: object.clone(), version, uid, action: Action::Nudge };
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
    async fn pod_makers(&self, object: &ObjectRef, live: Value) -> Result<Vec<(ObjectRef, Value)>, ApiError> {
        let Some(selector) = selector(&live).filter(|_| object.is(&kinds::DEPLOYMENT)) else {
            return Ok(vec![(object.clone(), live)]);
        };
        let sets = self.api.cluster().list(&kinds::REPLICA_SET, &object.namespace, &selector).await?;
        let active = sets.into_iter().filter(|set| is_owned_by(set, &live) && set.integer("spec.replicas") != Some(0));
        let named = |mut set: Value| {
            // The items of a list do not say what they are.
            FieldPath::of("apiVersion").set(&mut set, Some("apps/v1".into()));
            Some((kinds::REPLICA_SET.object(&object.namespace, set.text("metadata.name")?), set))
        };
        Ok(active.filter_map(named).collect())
    }

    async fn laggards(&self, until: &Until) -> Result<Vec<(ObjectRef, Value)>, ApiError> {
        let Some(object) = until.nudged() else { return Ok(Vec::new()) };
        let Some(live) = self.api.find(&object, None).await? else { return Ok(Vec::new()) };
        let is_behind = match until.state {
            State::Running => {
                let pods = self.pods(&object, &live).await?;
                let mut makers = self.pod_makers(&object, live).await?;
                makers.retain(|(_, maker)| {
                    let wanted = maker.integer("spec.replicas").or(maker.integer("status.desiredNumberScheduled"));
                    let made = pods.iter().filter(|pod| is_live(pod) && is_owned_by(pod, maker)).count();
                    made == 0 || Some(made as i64) < wanted
                });
                return Ok(makers);
            }
            State::Serving => self.pods(&object, &live).await?.iter().any(is_ready),
            // Without conditions, the namespace controller has yet to make its first attempt.
            _ => live.text("metadata.deletionTimestamp").is_some() && !live.list("status.conditions").is_empty(),
        };
        Ok(if is_behind { vec![(object, live)] } else { Vec::new() })
    }
}
