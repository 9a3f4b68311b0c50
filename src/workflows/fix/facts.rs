//! What a finding rests on, whichever rule has found it.

use std::collections::BTreeSet;

use crate::backends::{Health, service_health};
use crate::model::{Depth, ObjectRef, Presence, View, kinds};
use crate::plan::{Fact, Plan};
use crate::rules::Finding;

/// Each costs a request before the write.
const MAX_FACTS: usize = 24;

/// The state of the finding's causes, and of what its chain passes through. The plan's own targets are left out, since
/// each step tests what it needs of its target.
pub fn of(view: &View, finding: &Finding, plan: &Plan) -> Vec<Fact> {
    let mut seen: BTreeSet<&ObjectRef> = plan.steps.iter().map(|step| &step.target).collect();
    let (mut absences, mut others) = (Vec::new(), Vec::new());
    for id in finding.objects.iter().chain(finding.chain.iter().map(|link| &link.to.object)) {
        if id.cluster.is_some() || !can_exist(view, id) || !seen.insert(id) {
            continue;
        }
        let object = match view.find(id, Depth::Metadata) {
            Presence::Found(object) => object,
            Presence::Absent => {
                absences.push(Fact::Absent(id.clone()));
                continue;
            }
            Presence::Unknown => continue,
        };
        // These come and go by themselves.
        if !object.from_server || object.deleted.is_some() || id.is(&kinds::POD) {
            continue;
        }
        // A cycle is there whether or not it has closed yet.
        let is_cycle = finding.closed_now.is_some();
        if id.is(&kinds::SERVICE) && !is_cycle && service_health(view, id, None) == Health::NoEndpoints {
            others.push(Fact::NotServing(id.clone()));
        } else if object.generation.is_some() {
            let (version, uid) = (object.version.clone(), object.uid.clone());
            others.push(Fact::Unchanged { object: id.clone(), version, uid, generation: object.generation });
        }
    }
    absences.into_iter().chain(others).take(MAX_FACTS).collect()
}

/// A chain also has links for what is no object, such as a host, or a reference that lacks its namespace.
fn can_exist(view: &View, id: &ObjectRef) -> bool {
    let Some(resource) = view.snapshot.catalog.get(&id.group_kind()) else { return false };
    let is_name = !matches!(id.name.as_str(), "" | "." | "..") && !id.name.contains(['/', '%']);
    is_name && resource.namespaced != id.namespace.is_empty()
}
