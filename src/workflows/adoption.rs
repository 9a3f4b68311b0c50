//! The end of a hand-over: waits until the new owner has taken the objects.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{Event, Run};
use crate::apply::{self, Failure};
use crate::model::prose::listing;
use crate::model::{Depth, ObjectRef, View};
use crate::ownership::adoption::{self, Adoption};
use crate::ownership::{Owner, Records};
use crate::source::Scope;

/// How long a reason to give up must last. An owner may take one object while it reports another.
const GRACE: Duration = Duration::from_secs(4);
const MIN_PAUSE: Duration = Duration::from_millis(500);
const MAX_PAUSE: Duration = Duration::from_secs(5);

/// As with any other effect, a wait of zero does not even look.
pub async fn await_adoption(run: &Run<'_>, objects: &[ObjectRef], owner: &Owner) -> Result<(), Failure> {
    if run.settings.wait.is_zero() || !run.writes() {
        return Ok(());
    }
    let tell = |text: String| run.emit(Event::Executor(apply::Event::Did(text)));
    let began = Instant::now();
    let mut has_told = false;
    loop {
        let mut snapshot = run.read(Scope::AsNeeded).await.map_err(|error| Failure::Failed(error.to_string()))?;
        let states = run.analyse(&mut snapshot, |view| states(run, view, objects, owner)).await;
        let mut pending: Option<String> = None;
        for state in states {
            match state {
                Adoption::Taken => (),
                Adoption::Failed(why) if began.elapsed() >= GRACE => return Err(Failure::Failed(why)),
                Adoption::Failed(why) | Adoption::Pending(why) => pending = pending.or(Some(why)),
            }
        }
        let Some(why) = pending else {
            tell(format!("{owner} has taken {}", listing(objects, 3)));
            return Ok(());
        };
        if began.elapsed() >= run.settings.wait {
            return Err(Failure::Failed(format!("gave up waiting: {why}")));
        }
        if !std::mem::replace(&mut has_told, true) {
            tell(format!("waiting until {owner} has taken {}", listing(objects, 3)));
        }
        sleep((began.elapsed() / 4).clamp(MIN_PAUSE, MAX_PAUSE)).await;
        if *run.settings.stop.borrow() {
            return Err(Failure::Stopped);
        }
    }
}

fn states(run: &Run<'_>, view: &View<'_>, objects: &[ObjectRef], owner: &Owner) -> Vec<Adoption> {
    let records = Records::read(view, &run.environment.packs.ownership);
    let mut states = Vec::new();
    for id in objects {
        view.find(id, Depth::Metadata);
        states.push(adoption::judge(&records, &records.case(id), owner, objects));
    }
    states
}
