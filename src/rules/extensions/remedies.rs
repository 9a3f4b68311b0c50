//! Fixes that several of the rules offer.

use std::sync::Arc;

use crate::cluster_api::{self, EXTENSION_CONFIG, OK_TO_DELETE, RuntimeExtensions, Stuck, plans};
use crate::model::{Object, View};
use crate::plan::{Change, FieldPath, Plan, RESTARTED_AT, Safety, Step};
use crate::rules::{Fix, FixKind};

/// Lets one deletion go on without its hook. Never several at once: each is a cluster that is torn down.
pub fn skip_hook(cluster: &Object) -> Option<Fix> {
    let change = Change::set(cluster, FieldPath::annotation(OK_TO_DELETE), "");
    let summary = format!("Mark {} ok-to-delete, skipping its BeforeClusterDelete hook", cluster.id);
    let plan = Plan { invalidates_status: vec![cluster.id.clone()], ..Plan::of([Step::edit(cluster, [change])]) };
    let fix = Fix::new(FixKind::SkipHook, Safety::Irreversible, summary, plan)
        .noting("no extension gets to clean up or back up for this Cluster")
        .noting("its machines and infrastructure are deleted at once");
    (cluster.id.is(&cluster_api::CLUSTER) && cluster.deleted.is_some()).then_some(fix)
}

/// [`skip_hook`] for the first few deletions that one cause holds. Once those are gone, the next are offered.
pub fn first_aid<'a>(held: impl Iterator<Item = &'a Arc<Object>>) -> impl Iterator<Item = Fix> {
    held.filter_map(|object| skip_hook(object)).take(3).map(Fix::first_aid)
}

/// A restart rebuilds the registry, and turns one undiscoverable config into a crash loop. So it is not offered
/// beside a config in trouble, and it probes every config before it writes.
pub fn restart<'a>(
    view: &View,
    runtime: &RuntimeExtensions,
    stuck: impl IntoIterator<Item = (&'a Arc<Object>, &'a Stuck)>,
) -> Option<Fix> {
    if !runtime.troubles.is_empty() {
        return None;
    }
    let controllers = cluster_api::controllers(view);
    let first = controllers.first()?;
    let mut plan = plans::retry(view, stuck);
    let probe = Step::probe(&EXTENSION_CONFIG, plans::config_version(view));
    let stamp = FieldPath::of("spec.template.metadata.annotations").key(RESTARTED_AT);
    let time = view.now.strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    let restarts = controllers.iter().map(|each| Step::edit(each, [Change::set(each, stamp.clone(), time.as_str())]));
    plan.steps = [probe].into_iter().chain(restarts).collect();
    let summary = format!("Probe every ExtensionConfig and, only if all answer, restart {}", first.id);
    let fix = Fix::new(FixKind::RestartController, Safety::Safe, summary, plan)
        .noting("sends a Discovery request to every extension")
        .noting("Cluster API pauses while the new pod takes over");
    Some(fix)
}
