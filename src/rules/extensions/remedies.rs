//! Fixes that several of the rules offer.

use crate::model::Object;
use crate::plan::{Change, FieldPath, Plan, Safety, Step};
use crate::registry::{self, OK_TO_DELETE};
use crate::rules::Fix;

/// Lets one deletion go on without its hook. Never several at once: each is a cluster that is torn down.
pub fn skip_hook(cluster: &Object) -> Option<Fix> {
    let change = Change::set(cluster, FieldPath::annotation(OK_TO_DELETE), "");
    let summary = format!("Mark {} ok-to-delete, skipping its BeforeClusterDelete hook", cluster.id);
    let plan = Plan { outdates: vec![cluster.id.clone()], ..Plan::of([Step::edit(cluster, [change])]) };
    let fix = Fix::new(Safety::Irreversible, summary, plan)
        .noting("no extension gets to clean up or back up for this Cluster")
        .noting("its machines and infrastructure are deleted at once");
    (cluster.id.is(&registry::CLUSTER) && cluster.deleted.is_some()).then_some(fix)
}
