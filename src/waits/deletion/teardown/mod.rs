//! An order of deletion that finishes, all that it takes along, and whether it may be run.
//!
//! | Module | Answers |
//! | --- | --- |
//! | `scope` | What goes: the request, less what is to be kept, plus its dependents |
//! | `waves` | In which order |
//! | `protections` | How an installer is made to keep that order itself |
//! | `sweeps` | Which installers would prune more than was asked for |
//! | `unseen` | What could not be read, and might go too |
//! | `registered` | Which webhook configurations a doomed program has registered at run time |
//! | `destroyed` | What is lost outside the cluster |
//! | `refusal` | Why it must not be run |
//! | `uninstall` | What must go before an installer's own uninstall |
//! | `agreement` | Whether a later plan stays within what the user agreed to |

mod agreement;
mod destroyed;
mod protections;
mod refusal;
mod registered;
mod scope;
mod sweeps;
mod uninstall;
mod unseen;
mod waves;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

pub use agreement::{Agreement, Departure};
pub use destroyed::Destroyed;
pub use refusal::{Denial, Refusal, WayOut};
pub use registered::{Expected, Registered};
pub use sweeps::Sweep;
pub use uninstall::{ReleaseError, Uninstall};
pub use unseen::{Unread, Unseen};
pub use waves::Wave;

use super::Inputs;
use super::attribution::Condition;
use super::cascade::{Cascade, DeletedBy};
use super::controllers::Controllers;
use super::dependent::Dependent;
use super::references::References;
use crate::cluster_api;
use crate::cluster_api::teardown::Objection;
use crate::graph::Link;
use crate::model::{Object, ObjectRef};
use crate::waits::Waits;
use crate::waits::cause::BlockReason;
use crate::waits::explain::summarise;
use crate::waits::{Question, Root, Scenario, Start};
use scope::Scope;

#[derive(Clone, Debug, Default)]
pub struct TeardownRequest {
    /// The objects that were named themselves.
    pub objects: Vec<ObjectRef>,
    /// Manifests that name more. Nobody has looked at each, so they are followed with more care.
    pub manifests: Vec<Arc<Object>>,
    /// Webhooks to remove from configurations that stay, though this teardown leaves their backends.
    pub webhooks: Vec<Dependent>,
    /// Objects that are never included as dependents.
    pub spared: Vec<ObjectRef>,
    /// Also delete what must go first, and let installers prune beyond the request.
    pub include_dependents: bool,
    /// Go ahead despite objections, certain hangs, and refusals that may end once a namespace or CRD is empty.
    pub force: bool,
    /// Go ahead though some of what would go could not be read.
    pub allow_gaps: bool,
}

/// An object that a manifest names, and that is left.
#[derive(Clone, Debug)]
pub struct Kept {
    pub object: ObjectRef,
    /// The object that is marked to be kept and would go with this one. `None` if this one is marked itself.
    pub for_the_sake_of: Option<ObjectRef>,
}

#[derive(Clone, Debug, Default)]
pub struct Teardown {
    pub waves: Vec<Wave>,
    /// Why the waves must not be run.
    pub refusal: Option<Refusal>,
    /// Everything that goes, as it was seen, with who deletes it.
    pub doomed: BTreeMap<ObjectRef, (Arc<Object>, DeletedBy)>,
    /// What goes without having been named, by the namespace, CRD, owner or installer's object that takes it.
    pub taken: BTreeMap<ObjectRef, Vec<ObjectRef>>,
    pub kept: Vec<Kept>,
    /// The webhook configurations that go with the manifests of the program that registered them.
    pub registered: Vec<Registered>,
    /// The configurations that a doomed program registers, and that the files do not show.
    pub expected: Vec<Expected>,
    /// What is lost outside the cluster.
    pub destroyed: Vec<Destroyed>,
    /// What must go first and was not asked for.
    pub dependents: Vec<Dependent>,
    /// What may need something that goes. It is never deleted for that.
    pub doubts: Vec<Dependent>,
    /// The installers' objects that were not named, and prune beyond the request.
    pub sweeps: Vec<Sweep>,
    /// The installers' objects that prune in another cluster, where nothing can be listed.
    pub prune_elsewhere: Vec<ObjectRef>,
    /// The pods that go while their workload stays to make them again, each with that workload.
    pub recreated: BTreeMap<ObjectRef, ObjectRef>,
    pub objections: Vec<Objection>,
    /// Objects that must each go before the other. With any of these, the waves are incomplete.
    pub cycles: Vec<Vec<Link>>,
    /// What would hold the objects if all were deleted at once, as `kubectl delete` does it.
    pub hazards: Vec<Root>,
    /// Named, and not there.
    pub absent: Vec<ObjectRef>,
    /// Named, and not known to be there or not.
    pub unreadable: Vec<ObjectRef>,
    pub unseen: Vec<Unseen>,
    /// Set where the waves only clear the way for an installer's own uninstall.
    pub uninstall: Option<Uninstall>,
    /// The objects whose installer prunes something that they need, which no order can help.
    beyond_order: BTreeSet<ObjectRef>,
}

impl Teardown {
    pub fn of<'a>(context: &Inputs<'a>, request: &TeardownRequest) -> Teardown {
        let references = References::new(context);
        let controllers = Controllers::new(context);
        let scope = Scope::of(&references, &controllers, request);
        let cascade = &scope.cascade;
        let arrangement = waves::arrange(context, &controllers, &scope);

        let mut teardown = Teardown {
            waves: arrangement.waves,
            cycles: arrangement.cycles,
            recreated: arrangement.recreated,
            beyond_order: arrangement.beyond_order,
            taken: taken(cascade),
            registered: scope.registered.clone(),
            expected: registered::expected(context.view, context.packs, cascade),
            destroyed: destroyed::find(context, cascade.all.iter().map(|removal| &removal.object.id)),
            sweeps: sweeps::find(&scope),
            unseen: unseen::find(&references, cascade),
            hazards: hazards(context, &scope.requested),
            ..Teardown::default()
        };
        for removal in &cascade.all {
            let id = &removal.object.id;
            teardown.doomed.insert(id.clone(), (Arc::clone(removal.object), removal.deleted_by));
            if cascade.pruning(id).is_some_and(|pruning| pruning.elsewhere) {
                teardown.prune_elsewhere.push(id.clone());
            }
        }
        for wave in &mut teardown.waves {
            for member in &wave.members {
                wave.preparations.extend(cluster_api::teardown::preparation(context.view, member));
                let objections = cluster_api::teardown::objections(context.view, member, |id| cascade.contains(id));
                teardown.objections.extend(objections);
            }
        }
        let Scope { dependents, doubts, kept, absent, unreadable, .. } = scope;
        let mut teardown = Teardown { dependents, doubts, kept, absent, unreadable, ..teardown };
        teardown.refusal = refusal::find(context, request, &teardown);
        teardown
    }

    /// Whether the waves avoid one of the [`Teardown::hazards`].
    pub fn avoids(&self, hazard: &Root) -> bool {
        if hazard.holds.iter().any(|id| self.beyond_order.contains(id)) {
            return false;
        }
        // A refusal for a dependent's sake ends once that dependent is included.
        let is_about =
            |each: &Dependent| hazard.objects.first() == Some(&each.object) && hazard.holds.contains(&each.of);
        if self.dependents.iter().any(is_about) {
            return true;
        }
        // A webhook, a binding or an API is in nobody's way once it has gone.
        let is_refusal = matches!(hazard.trouble, Some(BlockReason::Broken | BlockReason::Refused));
        let refuser = hazard.objects.first().filter(|id| is_refusal && !hazard.holds.contains(id));
        if refuser.is_some_and(|id| self.goes_early(id)) {
            return true;
        }
        // An order helps only if it has some party to the hazard go ahead of the rest.
        hazard.is_cured_by_order() && hazard.holds.iter().chain(&hazard.objects).any(|id| self.goes_early(id))
    }

    fn goes_early(&self, id: &ObjectRef) -> bool {
        let last = if self.uninstall.is_some() { self.waves.len() } else { self.waves.len().saturating_sub(1) };
        self.recreated.contains_key(id)
            || self.waves.iter().flat_map(|wave| &wave.added_finalizers).any(|step| step.target == *id)
            || self.dependents.iter().any(|each| each.object == *id)
            || self.waves[..last].iter().flat_map(Wave::objects).any(|object| object.id == *id)
    }

    /// The hazards that are sure to hold a wave, whatever the order.
    pub fn certain_hangs(&self) -> Vec<&Root> {
        let mut found: Vec<&Root> = Vec::new();
        for hazard in self.hazards.iter().filter(|hazard| hazard.certain && !self.avoids(hazard)) {
            let lasts = match &hazard.trouble {
                // A pod that is not ready may yet become so.
                Some(BlockReason::Unattended(condition)) => *condition != Condition::NotReady,
                // A webhook, policy or API that goes too stops being in the way.
                Some(BlockReason::Broken | BlockReason::Refused) => {
                    let mut refusers = hazard.objects.iter().filter(|id| !hazard.holds.contains(id));
                    refusers.clone().next().is_some() && !refusers.any(|id| self.doomed.contains_key(id))
                }
                _ => false,
            };
            if lasts {
                found.push(hazard);
            }
        }
        found
    }

    /// The refusal that is left once the server has no objection.
    pub fn last_refusal(&self, request: &TeardownRequest) -> Option<Refusal> {
        if !request.allow_gaps && self.unseen.iter().any(|each| each.what.hides_a_loss()) {
            return Some(Refusal::Unseen);
        }
        // Where every DELETE has been sent already, there is nothing left to spare.
        let begins_something = self.members().any(|member| member.deleted.is_none());
        if begins_something && !request.force && !self.certain_hangs().is_empty() {
            return Some(Refusal::WouldHang);
        }
        None
    }

    /// The objects that get a DELETE of their own.
    pub fn members(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.waves.iter().flat_map(|wave| &wave.members)
    }
}

/// Groups what goes along under the topmost object that takes it, or under the nearest installer's object.
fn taken(cascade: &Cascade) -> BTreeMap<ObjectRef, Vec<ObjectRef>> {
    let mut taken: BTreeMap<ObjectRef, Vec<ObjectRef>> = BTreeMap::new();
    let mut tops: HashMap<&ObjectRef, &ObjectRef> = HashMap::new();
    for removal in &cascade.all {
        let Some(parent) = removal.parent.map(|parent| &parent.id) else { continue };
        let top = if cascade.pruning(parent).is_some() { parent } else { tops.get(parent).copied().unwrap_or(parent) };
        tops.insert(&removal.object.id, top);
        taken.entry(top.clone()).or_default().push(removal.object.id.clone());
    }
    taken
}

fn hazards<'a>(context: &Inputs<'a>, objects: &[&'a Arc<Object>]) -> Vec<Root> {
    let Some(first) = objects.first() else { return Vec::new() };
    let scenario = Scenario::Deleted(objects.iter().map(|object| object.id.clone()).collect());
    let waits = Waits::of(context, &scenario, Start::Everywhere);
    let mut causes = summarise(&waits, &first.id, Question::IfDeleted).causes;
    causes.retain(|root| {
        !matches!(
            root.trouble,
            Some(BlockReason::Working | BlockReason::Hooked | BlockReason::Elsewhere(_) | BlockReason::Unseen)
        )
    });
    causes
}
