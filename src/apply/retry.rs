//! When a failed request is worth sending again.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::api::Diagnosis;
use crate::source::ApiError;

/// Races are only lost to writes of the very fields, or under a resourceVersion, so this many mean a fight.
const MAX_RACES: u32 = 25;
/// Each API server takes a second or two to see a changed policy, webhook or namespace.
const ADMISSION_LAG: Duration = Duration::from_secs(10);

pub struct Retry {
    races: u32,
    faults: u32,
    most_faults: u32,
    /// When the request under judgement began.
    began: Instant,
    /// When this run last changed something that admission looks at.
    changed: Option<Instant>,
}

impl Retry {
    pub fn new(changed: Option<Instant>) -> Retry {
        Retry { races: 0, faults: 0, most_faults: 3, began: Instant::now(), changed }
    }

    /// For closing what was opened, which is worth outlasting a restart of the API server.
    pub fn insistent() -> Retry {
        Retry { most_faults: 12, ..Retry::new(None) }
    }

    /// Pauses, if there is a point in another attempt.
    pub async fn allows(&mut self, error: &ApiError) -> bool {
        let pause = if error.is_race() {
            self.races += 1;
            (self.races < MAX_RACES).then(|| Duration::from_millis(u64::from(self.races) * 4))
        } else if error.is_passing() {
            self.faults += 1;
            (self.faults <= self.most_faults).then(|| Duration::from_millis(250 << self.faults.min(4)))
        } else {
            return !error.lacks_rights() && self.outlasts_lag().await;
        };
        self.pause(pause).await
    }

    /// Pauses, if admission may have refused the last attempt only because it had not seen this run's change yet.
    pub async fn outlasts_lag(&mut self) -> bool {
        let lags = self.changed.is_some_and(|changed| self.began < changed + ADMISSION_LAG);
        self.pause(lags.then_some(Duration::from_millis(400))).await
    }

    async fn pause(&mut self, pause: Option<Duration>) -> bool {
        let Some(pause) = pause else { return false };
        sleep(pause).await;
        self.began = Instant::now();
        true
    }
}
