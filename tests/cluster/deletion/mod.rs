//! `why`, `delete`, and the deletion rules.

mod argo_cd;
mod bulk;
pub mod gardener;
mod helm;
mod losses;
mod operator;
mod refusals;
mod registered;
mod scenarios;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use serde_json::Value;

use crate::lab::{Api, Lab, Run, names, text};

/// A controller that reconciles at a fixed pace for as long as this value lives.
pub struct Controller(Arc<AtomicBool>, Option<JoinHandle<()>>);

impl Controller {
    pub fn start(lab: &Lab, pace: Duration, mut reconcile: impl FnMut(&Api) + Send + 'static) -> Controller {
        let (api, stop) = (Api::clone(lab), Arc::new(AtomicBool::new(false)));
        let stopped = Arc::clone(&stop);
        let thread = thread::spawn(move || {
            while !stopped.load(Ordering::Relaxed) {
                reconcile(&api);
                thread::sleep(pace);
            }
        });
        Controller(stop, Some(thread))
    }
}

impl Drop for Controller {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
        let _ = self.1.take().map(JoinHandle::join);
    }
}

fn is_terminating(object: &Value) -> bool {
    object["metadata"]["deletionTimestamp"].is_string()
}

/// Without the minimum age, which would only make the tests wait.
fn check(lab: &Lab) -> Run {
    lab.extguard("check --stuck-after 0 -o json")
}

fn fix(lab: &Lab, finding: &Value, flags: &str) -> Run {
    lab.extguard(format!("fix {} --stuck-after 0 --yes {flags}", text(&finding["id"])))
}

#[track_caller]
fn assert_why(lab: &Lab, object: &str, verdict: &str, root_cause: &str) {
    let run = lab.extguard(format!("why {object} --stuck-after 0 -o json")).exits(i32::from(verdict == "stuck"));
    let answer = run.json();
    assert!(answer["verdict"] == verdict && names(&answer["rootCauses"]).contains(&root_cause.to_owned()), "{run}");
}
