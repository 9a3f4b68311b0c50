//! Checks, just before a write, what a plan takes for granted.

use futures::{StreamExt, stream};
use serde_json::Value;

use super::api::Diagnosis;
use super::{Executor, Failure};
use crate::model::Json;
use crate::plan::managed_fields::{opening_run, owners_at};
use crate::plan::{Fact, FieldPath, State, Step, Until};
use crate::source::ApiError;

const AT_ONCE: usize = 8;

impl Executor<'_> {
    /// A fact that cannot be looked at stops the plan too.
    pub(super) async fn require_facts(&self, facts: &[Fact]) -> Result<(), Failure> {
        let mut checks = stream::iter(facts).map(|fact| self.require_fact(fact)).buffered(AT_ONCE);
        while let Some(checked) = checks.next().await {
            checked?;
        }
        Ok(())
    }

    async fn require_fact(&self, fact: &Fact) -> Result<(), Failure> {
        let mut retry = self.retry();
        loop {
            match self.is_still_so(fact).await {
                Ok(true) => return Ok(()),
                Ok(false) => return Err(Failure::Conflict(format!("It is no longer so that {fact}"))),
                Err(error) if error.is_passing() && retry.allows(&error).await => (),
                Err(error) => return Err(Failure::Failed(format!("cannot tell whether {fact}: {error}"))),
            }
        }
    }

    async fn is_still_so(&self, fact: &Fact) -> Result<bool, ApiError> {
        match fact {
            Fact::Absent(object) => Ok(self.api.find(object, None).await?.is_none()),
            // Plans that run one after the other were tried together, so they allow for each other's writes.
            Fact::Unchanged { object, .. } if self.has_changed_since_read(object) => Ok(true),
            Fact::Unchanged { object, version, uid, generation } => {
                let Some(live) = self.api.find(object, Some(version)).await? else { return Ok(false) };
                Ok(live.text("metadata.uid") == Some(uid) && live.integer("metadata.generation") == *generation)
            }
            Fact::NotServing(service) => {
                Ok(!self.has_reached(&Until { object: service.clone(), state: State::Serving }).await?)
            }
        }
    }

    /// What another run has opened for now will be put back. Its value is neither this run's work, nor one to save.
    pub(super) fn require_unopened(&self, step: &Step, live: &Value, paths: &[FieldPath]) -> Result<(), Failure> {
        let own = self.recorder().and_then(|recorder| recorder.id());
        for owner in owners_at(live, paths) {
            let Some(run) = opening_run(&owner.manager) else { continue };
            if own.as_deref() != Some(run) && !self.closes.iter().any(|each| each == run) {
                return Err(Failure::Failed(format!(
                    "{} was left as it is, because run {run} has it open for now. Let that run end. If it has died, \
                     close it by hand, or where it ran: kubectl extguard undo {run} --close-only",
                    step.target
                )));
            }
        }
        Ok(())
    }
}
