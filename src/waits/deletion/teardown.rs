//! An order of deletion that finishes.
//!
//! Only *members* get a DELETE of their own. What a member's controller or the garbage collector removes for it rides
//! with that member and hands its place in the order on to it. A namespace takes the rest of its content along.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::attribution::Attribution;
use super::cascade::{Cascade, DeletedBy, Removal};
use super::cause::BlockReason;
use super::controllers::Controllers;
use super::dependents::{Dependent, precedences};
use super::edges::{Probes, Waits};
use super::order::Order;
use super::references::References;
use super::why::{Explanation, Root, summarise};
use crate::cluster_api::{Config, EXTENSION_CONFIG, RuntimeExtensions, plans};
use crate::graph::{Clause, Goal, Link, Node, NodeId, Reason};
use crate::model::{Object, ObjectRef, View, kinds};
use crate::plan::Step;
use crate::waits::deletion::DeletionContext;

#[derive(Clone, Debug, Default)]
pub struct Wave {
    pub members: Vec<Arc<Object>>,
    /// Deleted for a member by its controller or the garbage collector, and awaited with it.
    pub deleted_with: Vec<Arc<Object>>,
    /// The edits that come before the members' DELETEs.
    pub preparations: Vec<Step>,
}

impl Wave {
    pub fn objects(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.members.iter().chain(&self.deleted_with)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Teardown {
    pub waves: Vec<Wave>,
    /// What must go first and was not asked for. Unless they were to be included, the waves must not be run.
    pub dependents: Vec<Dependent>,
    /// What may need something that goes. It is never deleted for that.
    pub doubts: Vec<Dependent>,
    /// Why ExtensionConfigs should stay. Their users are too weighty to be included as dependents.
    pub objections: Vec<String>,
    /// What goes too without having been named, by the namespace, CRD or owner that takes it.
    pub taken: BTreeMap<ObjectRef, Vec<ObjectRef>>,
    /// Objects that must each go before the other. With any of these, the waves are incomplete.
    pub cycles: Vec<Vec<Link>>,
}

impl Teardown {
    pub fn of<'a>(setting: &DeletionContext<'a>, requested: &[&'a Arc<Object>], include_dependents: bool) -> Teardown {
        let (references, mut seeds) = (References::new(setting), requested.to_vec());
        let (controllers, mut teardown) = (Controllers::new(setting), Teardown::default());
        loop {
            let cascade = Cascade::of(setting.view, &references, seeds.iter().copied());
            let (inside, outside): (Vec<_>, Vec<_>) = precedences(setting, &references, &controllers, &cascade)
                .into_iter()
                .partition(|each| cascade.contains(&each.object));
            let (certain, doubts): (Vec<_>, Vec<_>) = outside.into_iter().partition(|each| each.reason.is_certain());
            let known = seeds.len();
            if include_dependents {
                seeds.extend(certain.iter().filter_map(|each| setting.view.snapshot.get(&each.object)));
            }
            teardown.dependents.extend(certain);
            if seeds.len() == known {
                teardown.doubts = doubts;
                teardown.arrange(setting, &controllers, &cascade, &inside);
                teardown.mind_extensions(setting.view, &cascade);
                return teardown;
            }
        }
    }

    /// An ExtensionConfig is deleted with the care of `extensions remove`.
    fn mind_extensions(&mut self, view: &View, cascade: &Cascade) {
        for wave in &mut self.waves {
            for object in wave.members.iter().filter(|object| object.id.is(&EXTENSION_CONFIG)) {
                let (runtime, config, id) = (RuntimeExtensions::of(view), Config::of(object), &object.id);
                wave.preparations
                    .extend(plans::preparation(view, &runtime, &config).filter(|_| object.deleted.is_none()));
                let classes: BTreeSet<&ObjectRef> =
                    runtime.references_to(&id.name).map(|(class, _)| &class.id).collect();
                let named = classes.into_iter().map(|class| (class, "names its handlers"));
                let awaited =
                    plans::released(view, &runtime, &config).into_iter().map(|each| (each, "waits for its hook"));
                let staying = named.chain(awaited).filter(|(user, _)| !cascade.contains(user));
                self.objections.extend(staying.map(|(user, how)| format!("{id}: {user} {how}")));
            }
        }
    }

    fn arrange(
        &mut self,
        setting: &DeletionContext,
        controllers: &Controllers,
        cascade: &Cascade,
        precedences: &[Dependent],
    ) {
        let deletion_roots = deletion_roots(cascade, precedences);
        let carrier = |id: &ObjectRef| deletion_roots.get(id).copied().unwrap_or(id).clone();
        let ordered: HashSet<&ObjectRef> = precedences.iter().flat_map(|each| [&each.object, &each.of]).collect();
        let matters = |removal: &&Removal| {
            matches!(removal.deleted_by, DeletedBy::User | DeletedBy::Definition)
                || !removal.object.finalizers.is_empty()
                || ordered.contains(&removal.object.id)
        };
        let mut order = Order::default();
        let mut deleted_with: HashMap<NodeId, Vec<Arc<Object>>> = HashMap::new();
        for removal in cascade.all.iter().filter(matters) {
            let (id, top) = (&removal.object.id, carrier(&removal.object.id));
            let node = order.add(&top);
            if top != *id {
                deleted_with.entry(node).or_default().push(Arc::clone(removal.object));
            }
        }
        for removal in &cascade.all {
            let (id, top) = (&removal.object.id, carrier(&removal.object.id));
            let Some(node) = order.graph.find(&Node::new(&top, Goal::GONE)) else { continue };
            let resource = setting.view.snapshot.catalog.get(&id.group_kind());
            let definition = resource.map(|resource| kinds::CRD.object("", resource.qualified_plural()));
            for container in [kinds::NAMESPACE.object("", &id.namespace)].into_iter().chain(definition) {
                if cascade.contains(&container) {
                    let container = order.add(&carrier(&container));
                    order.put(node, container, Reason::naming("it holds", &top));
                }
            }
        }
        for each in precedences {
            let (first, then) = (order.add(&carrier(&each.object)), order.add(&carrier(&each.of)));
            let clause = Clause::naming("it must outlive", &carrier(&each.object));
            order.put(first, then, Reason { clause, ..each.reason.clone() });
        }
        order.put_dead_refusers_first(setting, cascade);
        let (waves, cycles) = order.solve(&unattributed(controllers, cascade));
        self.cycles = cycles;
        for nodes in waves {
            let members = nodes.iter().filter_map(|node| cascade.get(&order.graph.node(*node).object));
            let members = members.map(|removal| Arc::clone(removal.object)).collect();
            self.waves.push(Wave {
                members,
                deleted_with: nodes.iter().filter_map(|node| deleted_with.remove(node)).flatten().collect(),
                preparations: Vec::new(),
            });
        }
        let mut tops: HashMap<&ObjectRef, &ObjectRef> = HashMap::new();
        for (id, parent) in cascade.all.iter().filter_map(|removal| Some((&removal.object.id, &removal.parent?.id))) {
            let top = tops.get(parent).copied().unwrap_or(parent);
            tops.insert(id, top);
            self.taken.entry(top.clone()).or_default().push(id.clone());
        }
    }
}

/// The doomed objects with a finalizer whose controller cannot be named, and so may be any doomed workload.
fn unattributed<'a>(controllers: &Controllers, cascade: &Cascade<'a>) -> HashSet<&'a ObjectRef> {
    let is_unknown = |object: &Object, name| matches!(*controllers.of(object, name), Attribution::Unknown { .. });
    let objects = cascade.all.iter().map(|removal| removal.object);
    objects.filter(|each| each.finalizers.iter().any(|name| is_unknown(each, name))).map(|each| &each.id).collect()
}

/// For each object that goes with its keeper, the topmost keeper.
fn deletion_roots<'a>(cascade: &Cascade<'a>, precedences: &[Dependent]) -> HashMap<&'a ObjectRef, &'a ObjectRef> {
    let climb = |alone: &HashSet<&ObjectRef>| {
        let mut tops: HashMap<&'a ObjectRef, &'a ObjectRef> = HashMap::new();
        for removal in &cascade.all {
            let (mut path, mut top) = (HashSet::new(), &removal.object.id);
            // Ends at a known top, at an object without a keeper, or where keepers form a loop.
            while !tops.contains_key(top) && path.insert(top) && !alone.contains(top) {
                let Some((_, recreated_by)) = cascade.get(top).and_then(|removal| removal.recreated_by) else { break };
                top = &recreated_by.id;
            }
            let top = tops.get(top).copied().unwrap_or(top);
            tops.extend(path.into_iter().map(|id| (id, top)));
        }
        tops
    };
    let tops = climb(&HashSet::new());
    // A controller knows in which order to delete, but the garbage collector does not.
    let is_collected = |id: &ObjectRef| {
        cascade
            .get(id)
            .and_then(|removal| removal.recreated_by)
            .is_some_and(|(deleted_by, _)| deleted_by != DeletedBy::Controller)
    };
    let within = precedences.iter().filter(|each| tops.get(&each.object) == tops.get(&each.of));
    climb(&within.map(|each| &each.object).filter(|id| is_collected(id)).collect())
}

/// What would hold these objects if they were all deleted at once, as `kubectl delete` does it.
pub fn hazards<'a>(setting: &DeletionContext<'a>, objects: &[&'a Arc<Object>]) -> Vec<Root> {
    let Some(first) = objects.first() else { return Vec::new() };
    let Explanation { causes, .. } = summarise(&Waits::if_deleted(setting, objects, &Probes::new()), first);
    let is_harmless = |trouble: &BlockReason| {
        matches!(trouble, BlockReason::Working | BlockReason::Hooked | BlockReason::Elsewhere(_) | BlockReason::Unseen)
    };
    causes.into_iter().filter(|root| !root.trouble.as_ref().is_some_and(is_harmless)).collect()
}
