//! Puts the doomed objects into waves.
//!
//! Only *members* get a DELETE of their own. What a controller, an installer or the garbage collector removes for a
//! member is *carried* by it, and hands its place in the order on to it. A namespace takes the rest of its content.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::protections::Protections;
use super::scope::Scope;
use crate::graph::{Clause, Goal, Link, Node, NodeId, Reason};
use crate::kinds::maker;
use crate::model::{Assumption, Object, ObjectRef, Text, View, kinds};
use crate::plan::{Action, Change, FieldPath, Plan, State, Step, Until};
use crate::waits::Inputs;
use crate::waits::deletion::attribution::Attribution;
use crate::waits::deletion::cascade::{Cascade, DeletedBy, is_container};
use crate::waits::deletion::controllers::Controllers;
use crate::waits::deletion::dependent::Dependent;
use crate::waits::deletion::order::Order;

#[derive(Clone, Debug, Default)]
pub struct Wave {
    pub members: Vec<Arc<Object>>,
    /// Deleted for a member by its controller, its installer or the garbage collector, and awaited with it.
    pub deleted_with: Vec<Arc<Object>>,
    /// The edits that make a controller notice the members' DELETEs.
    pub preparations: Vec<Step>,
    /// The edits that make objects which an installer prunes outlast those that need them.
    pub added_finalizers: Vec<Step>,
    /// The webhooks that are first taken out of configurations that stay, by configuration and name.
    pub removed_webhooks: BTreeSet<(ObjectRef, Text)>,
    pub(super) webhook_edits: Vec<Step>,
    /// The members whose DELETE follows the others'.
    deleted_last: BTreeSet<ObjectRef>,
    /// The members whose DELETE is sent to an alias.
    aliases: BTreeMap<ObjectRef, Arc<Object>>,
}

impl Wave {
    pub fn objects(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.members.iter().chain(&self.deleted_with)
    }

    /// The object that a member's DELETE is sent to.
    pub fn addressee<'a>(&'a self, member: &'a Object) -> &'a Object {
        self.aliases.get(&member.id).map_or(member, AsRef::as_ref)
    }

    /// The wave's writes. Each plan must end before the next begins; the DELETEs within one are in no order.
    pub fn plans(&self) -> Vec<Plan> {
        let mut first = Plan::of(self.webhook_edits.iter().chain(&self.preparations).cloned());
        first.steps.extend(self.added_finalizers.iter().cloned());
        let mut last = Plan::default();
        for member in &self.members {
            let plan = if self.deleted_last.contains(&member.id) { &mut last } else { &mut first };
            plan.steps.push(Step::on(self.addressee(member), Action::Delete));
        }
        [first, last].into_iter().filter(|plan| !plan.steps.is_empty()).collect()
    }

    /// What must come true before the next wave.
    pub fn expects(&self) -> Vec<Until> {
        self.objects().map(|object| Until { object: object.id.clone(), state: State::Gone }).collect()
    }
}

pub struct Arrangement {
    pub waves: Vec<Wave>,
    pub cycles: Vec<Vec<Link>>,
    pub recreated: BTreeMap<ObjectRef, ObjectRef>,
    pub beyond_order: BTreeSet<ObjectRef>,
}

pub fn arrange<'a>(context: &Inputs<'a>, controllers: &Controllers, scope: &Scope<'a>) -> Arrangement {
    let cascade = &scope.cascade;
    let protections = Protections::of(context.packs, cascade, &scope.precedences);
    let mut carriers = Carriers::of(cascade, &scope.precedences, &protections);
    let recreated = carriers.join_pods_to_what_they_hold(context.view, &scope.precedences);

    let mut order = Order::default();
    let mut carried: HashMap<NodeId, Vec<&Arc<Object>>> = HashMap::new();
    let ordered: HashSet<&ObjectRef> = scope.precedences.iter().flat_map(|each| [&each.object, &each.of]).collect();
    for removal in &cascade.all {
        let id = &removal.object.id;
        let Some(carrier) = carriers.get(id) else { continue };
        // The rest goes at once with its namespace or owner, and is not worth waiting for.
        let matters = matches!(removal.deleted_by, DeletedBy::User | DeletedBy::Definition)
            || !removal.object.finalizers.is_empty()
            || is_container(id)
            || ordered.contains(id);
        if matters {
            let node = order.add(carrier);
            if carrier != id {
                carried.entry(node).or_default().push(removal.object);
            }
        }
    }
    put_contents_first(context.view, &carriers, &mut order);

    let mut beyond_order = BTreeSet::new();
    for each in &scope.precedences {
        let (Some(first), Some(then)) = (carriers.get(&each.object), carriers.get(&each.of)) else { continue };
        let is_ordered = each.is_awaited || protections.orders(each);
        if first == then && !is_ordered && carriers.route(&each.of) == Some(DeletedBy::Installer) {
            beyond_order.insert(each.object.clone());
        }
        let reason = Reason { clause: Clause::naming("it must outlive", first), ..each.reason.clone() };
        let (first, then) = (order.add(first), order.add(then));
        order.put(first, then, reason);
    }
    order.put_dead_refusers_first(context, cascade);
    let (numbered, cycles) = order.solve(&unattributed(controllers, cascade));

    let mut waves = Vec::new();
    for nodes in numbered {
        let mut wave = Wave::default();
        let members = nodes.iter().filter_map(|node| cascade.get(&order.graph.node(*node).object));
        wave.members = members.map(|removal| Arc::clone(removal.object)).collect();
        for object in nodes.iter().filter_map(|node| carried.remove(node)).flatten() {
            if recreated.contains_key(&object.id) {
                wave.deleted_last.insert(object.id.clone());
                wave.members.push(Arc::clone(object));
            } else {
                wave.deleted_with.push(Arc::clone(object));
            }
        }
        for member in &wave.members {
            if let Some(alias) = scope.aliases.get(&member.id) {
                wave.aliases.insert(member.id.clone(), Arc::clone(alias));
            }
        }
        let additions = wave.deleted_with.iter().filter_map(|object| protections.step_for(&object.id));
        wave.added_finalizers = additions.cloned().collect();
        waves.push(wave);
    }
    remove_webhooks(context.view, &carriers, &scope.dependents, &mut waves);
    Arrangement { waves, cycles, recreated, beyond_order }
}

/// For each doomed object, the member whose DELETE removes it.
struct Carriers<'a, 'b> {
    cascade: &'b Cascade<'a>,
    carriers: HashMap<&'a ObjectRef, &'a ObjectRef>,
}

impl<'a, 'b> Carriers<'a, 'b> {
    fn of(cascade: &'b Cascade<'a>, precedences: &[Dependent], protections: &Protections) -> Carriers<'a, 'b> {
        let together = Carriers::climb(cascade, &HashSet::new());
        // A controller knows in which order to delete. Where others do not, the first of a pair goes by itself.
        let mut alone: HashSet<&ObjectRef> = HashSet::new();
        for each in precedences {
            let needs_order = match together.route(&each.object) {
                None | Some(DeletedBy::Controller) => false,
                Some(DeletedBy::Installer) => !each.is_awaited && !protections.orders(each),
                Some(_) => true,
            };
            if needs_order && together.get(&each.object) == together.get(&each.of) {
                alone.insert(&each.object);
            }
        }
        Carriers::climb(cascade, &alone)
    }

    /// Follows each object up to the topmost that would make it again.
    fn climb(cascade: &'b Cascade<'a>, alone: &HashSet<&ObjectRef>) -> Carriers<'a, 'b> {
        let mut carriers: HashMap<&'a ObjectRef, &'a ObjectRef> = HashMap::new();
        for removal in &cascade.all {
            let mut path = HashSet::new();
            let mut top = &removal.object.id;
            // Ends at a known carrier, at an object that nothing makes again, or where owners form a loop.
            while !carriers.contains_key(top) && path.insert(top) && !alone.contains(top) {
                let Some((_, parent)) = cascade.get(top).and_then(|removal| removal.recreated_by) else { break };
                top = &parent.id;
            }
            let top = carriers.get(top).copied().unwrap_or(top);
            carriers.extend(path.into_iter().map(|id| (id, top)));
        }
        Carriers { cascade, carriers }
    }

    /// `None` for what is neither deleted nor awaited: an alias, and what is reclaimed in its controller's own time.
    fn get(&self, id: &ObjectRef) -> Option<&'a ObjectRef> {
        let carrier = *self.carriers.get(id)?;
        match self.cascade.get(carrier)?.deleted_by {
            DeletedBy::Alias | DeletedBy::Reclaimer => None,
            _ => Some(carrier),
        }
    }

    fn route(&self, id: &ObjectRef) -> Option<DeletedBy> {
        self.cascade.get(id)?.recreated_by.map(|(deleted_by, _)| deleted_by)
    }

    /// A pod whose workload stays would be back at once, and hold its claim anew. So it goes in the claim's wave, just
    /// after the claim's DELETE: no new pod can use a claim that is being deleted. Returns each pod's workload.
    fn join_pods_to_what_they_hold(
        &mut self,
        view: &View<'a>,
        precedences: &[Dependent],
    ) -> BTreeMap<ObjectRef, ObjectRef> {
        let mut recreated = BTreeMap::new();
        for each in precedences.iter().filter(|each| each.is_awaited && each.object.is(&kinds::POD)) {
            let Some(removal) = self.cascade.get(&each.object) else { continue };
            let Some(carrier) = self.get(&each.of) else { continue };
            let pod = removal.object;
            let Some(controller) = pod.controller() else { continue };
            let stays = removal.deleted_by == DeletedBy::User && removal.recreated_by.is_none();
            if stays && *carrier != pod.id {
                let workload = maker(view, pod);
                let workload =
                    if workload.id == pod.id { view.owner_id(&pod.id, controller) } else { workload.id.clone() };
                recreated.insert(pod.id.clone(), workload);
                self.carriers.insert(&pod.id, carrier);
            }
        }
        // What such a pod carried, as its ephemeral claims, moves with it.
        let moved: HashMap<&ObjectRef, &'a ObjectRef> =
            recreated.keys().filter_map(|pod| Some((pod, *self.carriers.get(pod)?))).collect();
        for carrier in self.carriers.values_mut() {
            *carrier = moved.get(*carrier).copied().unwrap_or(carrier);
        }
        recreated
    }
}

/// Whatever has a place in the order goes before its namespace and its CRD.
fn put_contents_first(view: &View, carriers: &Carriers, order: &mut Order) {
    for removal in &carriers.cascade.all {
        let id = &removal.object.id;
        let Some(carrier) = carriers.get(id) else { continue };
        let Some(node) = order.graph.find(&Node::new(carrier, Goal::GONE)) else { continue };
        let resource = view.snapshot.catalog.get(&id.group_kind());
        let definition = resource.map(|resource| kinds::CRD.object("", resource.qualified_plural()));
        for container in [kinds::NAMESPACE.object("", &id.namespace)].into_iter().chain(definition) {
            let Some(its_carrier) = carriers.get(&container) else { continue };
            // An installer that prunes its own namespace may need some of the content until the end.
            let is_pruned = *its_carrier != container && carriers.route(&container) == Some(DeletedBy::Installer);
            let doubt = is_pruned.then_some(Assumption::of("not-needed-to-prune", "its installer does not need it"));
            let then = order.add(its_carrier);
            order.put(node, then, Reason::naming("it holds", carrier).assuming_all(doubt));
        }
    }
}

/// Takes each webhook that is a dependent out of its configuration, in the first wave that touches its backend.
fn remove_webhooks(view: &View, carriers: &Carriers, dependents: &[Dependent], waves: &mut Vec<Wave>) {
    let mut earliest: BTreeMap<(ObjectRef, Text), usize> = BTreeMap::new();
    for dependent in dependents {
        let Some(webhook) = &dependent.webhook else { continue };
        let namespace = kinds::NAMESPACE.object("", &dependent.of.namespace);
        let takers = [carriers.get(&dependent.of), carriers.get(&namespace)];
        let takes_backend = |wave: &Wave| wave.members.iter().any(|member| takers.contains(&Some(&member.id)));
        let index = waves.iter().position(takes_backend).unwrap_or(0);
        let known = earliest.entry((dependent.object.clone(), webhook.clone())).or_insert(index);
        *known = index.min(*known);
    }
    if waves.is_empty() && !earliest.is_empty() {
        waves.push(Wave::default());
    }
    for ((id, webhook), index) in earliest {
        let (Some(wave), Some(configuration)) = (waves.get_mut(index), view.snapshot.get(&id)) else { continue };
        let entry = FieldPath::of("webhooks").item("name", &webhook);
        wave.webhook_edits.push(Step::edit(configuration, [Change::remove(configuration, entry)]));
        wave.removed_webhooks.insert((id, webhook));
    }
}

/// The doomed objects with a finalizer whose controller cannot be named, and so may be any doomed workload.
pub(super) fn unattributed<'a>(controllers: &Controllers, cascade: &Cascade<'a>) -> HashSet<&'a ObjectRef> {
    let mut found = HashSet::new();
    for object in cascade.all.iter().map(|removal| removal.object) {
        if object.finalizers.iter().any(|name| matches!(*controllers.of(object, name), Attribution::Unknown { .. })) {
            found.insert(&object.id);
        }
    }
    found
}
