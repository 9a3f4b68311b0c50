//! Actions called with values, one after the other, as a menu would call them. What they write is tested on a real
//! API server.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::watch;

use super::fix::{Goal, Survey, Trials};
use super::roles::RoleChange;
use super::*;
use crate::fixture;
use crate::model::kinds;
use crate::packs::Packs;
use crate::plan::{Fact, Proposal};
use crate::rules::Options;
use crate::source::{Base, Intake, Source};

const CLUSTER: &str = r#"
{apiVersion: v1, kind: Namespace, metadata: {name: shop, uid: shop, labels: {role: old}}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: gate, uid: gate}
webhooks:
- name: gate.example.com
  clientConfig: {service: {name: gate, namespace: removed}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [secrets]}]
"#;

#[derive(Default)]
struct Previews(Mutex<Vec<Proposal>>);

impl Frontend for Previews {
    fn event(&self, event: Event<'_>) {
        if let Event::Preview { proposals, .. } = event {
            self.0.lock().unwrap().extend_from_slice(proposals);
        }
    }

    fn consent(&self, _: &Question<'_>) -> Result<Answer, Error> {
        panic!("files are not written to, so nobody is asked")
    }
}

async fn on_files<T>(action: impl AsyncFnOnce(&mut Run<'_>) -> T) -> (T, Vec<Proposal>) {
    let packs = Arc::new(Packs::builtin().unwrap());
    let base = Base::Stored(Box::new(fixture::snapshot(CLUSTER)));
    let source = Source::new(base, Arc::new(Intake::new(Arc::clone(&packs))), Duration::MAX);
    let environment = Environment { source: &source, packs: &packs, connection: None };
    let stop = watch::channel(false).1;
    let settings = Settings { mode: Mode::Write, wait: Duration::ZERO, settle: Duration::ZERO, stop };
    let previews = Arc::new(Previews::default());
    let mut run = Run::open(environment, settings, previews.clone()).await.unwrap();
    let result = action(&mut run).await;
    assert!(run.finish(true).is_none());
    let proposals = previews.0.lock().unwrap().clone();
    (result, proposals)
}

async fn set_role(namespace: &str, role: &str, overwrite: bool) -> (Result<Outcome, Error>, Vec<Proposal>) {
    let (namespace, key, role) = (namespace.into(), "role".into(), Some(role.into()));
    let change = RoleChange { namespace, key, role, overwrite, force: false };
    on_files(async |run| roles::change(run, &change, &Options::default()).await).await
}

#[tokio::test]
async fn each_way_in_which_an_action_ends_is_a_value() {
    let (outcome, proposals) = set_role("shop", "new", true).await;
    assert_eq!((outcome.unwrap(), proposals.len()), (Outcome::Previewed, 1));
    assert!(matches!(set_role("shop", "old", false).await.0, Ok(Outcome::Unchanged(_))));
    assert!(matches!(set_role("shop", "new", false).await.0, Ok(Outcome::Refused(_))));
    assert!(matches!(set_role("missing", "new", false).await.0, Err(Error::Invalid(_))));
}

#[tokio::test]
async fn the_removal_of_a_leftover_rests_on_the_absence_of_its_service() {
    let ((outcome, report), proposals) = on_files(async |run| {
        let mut survey = Survey::take(run, Options::default(), Trials::All, |_| true).await.unwrap();
        fix::apply(run, &mut survey, &Goal::Errors { namespace: None }).await.unwrap()
    })
    .await;
    assert_eq!((outcome, report.left.len()), (Outcome::Previewed, 0));
    assert_eq!(proposals[0].plan.rests_on, [Fact::Absent(kinds::SERVICE.object("removed", "gate"))]);
}
