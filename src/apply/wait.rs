//! Waits for objects to reach their states.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use futures::{StreamExt, stream};
use tokio::time::{Instant, sleep, timeout_at};

use super::api::Diagnosis;
use super::{Event, Executor, Failure};
use crate::plan::{State, Until};

const AT_ONCE: usize = 8;
/// How long a round of reads or nudges may overrun the wait.
const OVERRUN: Duration = Duration::from_secs(15);
/// A controller that is nudged at once would meet admission as it was before the change.
const FIRST_NUDGE: Duration = Duration::from_secs(1);
const MAX_PAUSE: Duration = Duration::from_secs(30);

/// A state that has not been seen.
#[derive(Clone, Debug)]
pub struct Pending {
    pub until: Until,
    /// Why it could not be looked at.
    pub obstacle: Option<String>,
    /// Whether waiting longer cannot help, because the user may not look.
    pub hopeless: bool,
}

impl Pending {
    pub fn unseen(until: &Until) -> Pending {
        Pending { until: until.clone(), obstacle: None, hopeless: false }
    }
}

impl fmt::Display for Pending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.until)?;
        self.obstacle.iter().try_for_each(|obstacle| write!(f, " (could not look: {obstacle})"))
    }
}

impl Executor<'_> {
    /// Waits for all of them at once, nudging what is in back-off, and returns those that did not come true.
    pub async fn wait(&self, expects: &[Until], timeout: Duration) -> Result<Vec<Pending>, Failure> {
        if self.is_dry() {
            return Ok(Vec::new());
        }
        let pending = self.unless_stopped(self.poll(expects, timeout)).await;
        self.show_waiting(&[]);
        self.close_all().await?;
        pending
    }

    pub(super) async fn poll(&self, expects: &[Until], timeout: Duration) -> Vec<Pending> {
        let began = Instant::now();
        let deadline = began + timeout;
        let mut pending: Vec<Pending> = expects.iter().map(Pending::unseen).collect();
        loop {
            let count = pending.len();
            let listed = &timeout_at(deadline + OVERRUN, self.list_pending(&pending)).await.unwrap_or_default();
            pending.retain(|each| each.until.state != State::Gone || !listed.gone.contains(&each.until.object));
            let look = |old: Pending| async move {
                if old.until.state == State::Gone && listed.still_there.contains(&old.until.object) {
                    return Some(Pending::unseen(&old.until));
                }
                let unanswered = || Some(Pending { obstacle: Some("no answer in time".into()), ..old.clone() });
                timeout_at(deadline + OVERRUN, self.pending(&old.until)).await.unwrap_or_else(|_| unanswered())
            };
            let looks: Vec<Option<Pending>> = stream::iter(pending).map(look).buffered(AT_ONCE).collect().await;
            pending = looks.into_iter().flatten().collect();
            if pending.iter().all(|each| each.hopeless) || Instant::now() >= deadline {
                self.show_waiting(&[]);
                return pending;
            }
            self.show_waiting(&pending);
            if began.elapsed() >= FIRST_NUDGE {
                let due = self.due_for_a_nudge(&pending, pending.len() < count);
                let nudges = stream::iter(due).for_each_concurrent(AT_ONCE, |until| self.hasten(until));
                let _ = timeout_at(deadline + OVERRUN, nudges).await;
            }
            sleep((began.elapsed() / 8).clamp(Duration::from_millis(250), Duration::from_secs(1))).await;
        }
    }

    /// `None` once the state is reached.
    pub(super) async fn pending(&self, until: &Until) -> Option<Pending> {
        let (obstacle, hopeless) = match self.has_reached(until).await {
            Ok(true) => return None,
            Ok(false) => (None, false),
            Err(error) => (Some(error.to_string()), error.lacks_rights()),
        };
        Some(Pending { until: until.clone(), obstacle, hopeless })
    }

    pub(super) fn show_waiting(&self, pending: &[Pending]) {
        (self.settings.report)(Event::Waiting(pending));
    }

    /// Nudges grow rarer while nothing moves. Whatever does move may be what the others were waiting for.
    fn due_for_a_nudge<'p>(&self, pending: &'p [Pending], has_moved: bool) -> Vec<&'p Until> {
        let mut memory = self.memory();
        memory.nudged.values_mut().filter(|_| has_moved).for_each(|(_, times)| *times = 0);
        let mut due = BTreeMap::new();
        for (object, each) in pending.iter().filter_map(|each| Some((each.until.nudged()?, each))) {
            let last = memory.nudged.get(&object).copied();
            let pause = |times: u32| Duration::from_secs(1 << times.min(5)).min(MAX_PAUSE);
            if last.is_none_or(|(time, times)| time.elapsed() >= pause(times)) {
                memory.nudged.insert(object.clone(), (Instant::now(), last.map_or(1, |(_, times)| times + 1)));
                due.insert(object, &each.until);
            }
        }
        due.into_values().collect()
    }
}
