//! Gathers everyone who claims one object, and folds the layers of one installation into one claim.

use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::records::{Entry, Records};
use super::refusals::Refusal;
use super::{Owner, adoption, fields, marks, sharing};
use crate::model::{Depth, Object, ObjectRef, OwnerReference, Truth, kinds};
use crate::packs::ownership::{Sentences, Template};

/// One owner's signs on an object.
#[derive(Clone, Debug)]
pub struct Layer {
    pub owner: Owner,
    pub marked: bool,
    /// The records that list the object.
    pub listed_in: Vec<Arc<Object>>,
    /// The record of an owner that keeps no list.
    pub recorded_in: Option<ObjectRef>,
    /// The object's references to this owner and to its records.
    pub references: Vec<OwnerReference>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Owner,
    /// One of several who take the object for theirs.
    Contender,
    /// Its mark is all that is left.
    Stale,
    /// Its mark was copied from the object that this one was made for.
    Inherited,
    /// It is meant to stand beside other claims.
    Shared,
    /// It wants the object, and waits without touching it.
    Blocked,
}

impl Standing {
    pub fn name(self) -> &'static str {
        match self {
            Standing::Owner => "owner",
            Standing::Contender => "contender",
            Standing::Stale => "stale",
            Standing::Inherited => "inherited",
            Standing::Shared => "shared",
            Standing::Blocked => "blocked",
        }
    }
}

impl Serialize for Standing {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// One installation: an owner, and those it works through.
#[derive(Clone, Debug)]
pub struct Claim {
    /// The outermost owner, which is also that of the first layer.
    pub owner: Owner,
    pub layers: Vec<Layer>,
    pub exists: Truth,
    pub listed: Truth,
    pub standing: Standing,
    /// Where the owner says that it cannot have the object.
    pub refusal: Option<Refusal>,
    /// Those of the owner's records, where they differ from its installer's.
    says: Option<Arc<Sentences>>,
}

impl Claim {
    pub fn is_marked(&self) -> bool {
        self.layers.iter().any(|layer| layer.marked)
    }

    pub fn references(&self) -> impl Iterator<Item = &OwnerReference> {
        self.layers.iter().flat_map(|layer| &layer.references)
    }

    pub fn controls(&self) -> bool {
        self.references().any(|reference| reference.controller == Some(true))
    }

    pub fn owners(&self) -> impl Iterator<Item = &Owner> {
        self.layers.iter().map(|layer| &layer.owner)
    }

    /// Whether the owner will write or delete the object, whatever anyone else thinks.
    pub fn holds(&self) -> bool {
        self.listed == Truth::True
            || (self.controls() && self.exists != Truth::False)
            || (self.owner.installer.prunes_by_mark && self.is_marked() && self.exists == Truth::True)
    }

    /// What the owner does to the object, the worst first. `object` is how that is called.
    pub fn effects(&self, object: &str) -> Vec<String> {
        if self.references().next().is_some() {
            self.effects_given(self.says().deletes.as_ref(), object)
        } else {
            self.effects_unreferenced(object)
        }
    }

    /// The same, for an object without an owner reference to it, which garbage collection will not take along.
    pub fn effects_unreferenced(&self, object: &str) -> Vec<String> {
        let says = self.says();
        self.effects_given(says.deletes_unreferenced.as_ref().or(says.deletes.as_ref()), object)
    }

    fn effects_given(&self, deletes: Option<&Template>, object: &str) -> Vec<String> {
        let effects = [deletes, self.says().overwrites.as_ref()].map(|sentence| self.owner.say(sentence, object));
        let effects: Vec<String> = effects.into_iter().flatten().collect();
        if effects.is_empty() {
            return vec![format!("{} may overwrite or delete {object}", self.owner.short())];
        }
        effects
    }

    /// How the owner is made to give an object up.
    pub fn let_go(&self, object: &str) -> Option<String> {
        self.owner.say(self.says().let_go.as_ref(), object)
    }

    fn says(&self) -> &Sentences {
        self.says.as_deref().unwrap_or(&self.owner.installer.says)
    }

    /// Whether it is a claim to have the object to oneself.
    pub fn is_exclusive(&self) -> bool {
        !matches!(self.standing, Standing::Inherited | Standing::Shared | Standing::Blocked)
    }
}

/// `object` is `None` where only inventories speak of it. No claim is judged yet, beyond being exclusive or not.
pub fn gather(records: &Records, id: &ObjectRef, object: Option<&Object>, listing: &[&Entry]) -> Vec<Claim> {
    let marked = object.map(|object| marks::read(records.ownership, object)).unwrap_or_default();
    let yields = |owner: &Owner| object.is_some_and(|object| fields::any_holds(&owner.installer.yields, object));
    let mut layers: Vec<Layer> = Vec::new();
    for entry in listing.iter().filter(|entry| !yields(&entry.owner)) {
        layer_of(&mut layers, &entry.owner).listed_in.push(Arc::clone(entry.holder));
    }
    let refusals = records.refusals.get(id).map_or(&[][..], Vec::as_slice);
    for refusal in refusals {
        let layer = layer_of(&mut layers, &refusal.owner);
        if refusal.is_listed && layer.listed_in.is_empty() {
            layer.listed_in.extend(refusal.owner.id().and_then(|id| records.view.snapshot.get(&id)).cloned());
        }
    }
    for owner in &marked {
        let layer = layer_of(&mut layers, owner);
        layer.marked = true;
        if owner.installer.prunes_by_mark {
            layer.recorded_in = records.of(owner).next().map(|entry| entry.holder.id.clone());
        }
    }
    for (object, reference) in object.iter().flat_map(|object| object.owners.iter().map(move |each| (object, each))) {
        let Some(owner) = records.behind(&records.view.owner_id(&object.id, reference), &marked) else { continue };
        // A plain reference makes no claim, but it has to move with one.
        if reference.controller == Some(true) || layers.iter().any(|layer| layer.owner.fits(&owner)) {
            layer_of(&mut layers, &owner).references.push(reference.clone());
        }
    }
    let mut claims: Vec<Claim> = fold(records, layers).filter_map(|layers| claim(records, layers, yields)).collect();
    let is_claimed = |reference: &&OwnerReference| claims.iter().flat_map(Claim::references).any(|it| it == *reference);
    let parents: Vec<&OwnerReference> = object.iter().flat_map(|it| &it.owners).filter(|it| !is_claimed(it)).collect();
    for claim in &mut claims {
        claim.refusal = refusals.iter().find(|refusal| refusal.owner.fits(&claim.owner)).cloned();
        if adoption::is_blocked(records, object, listing, claim) {
            claim.standing = Standing::Blocked;
        } else if claim.owner.installer.shared {
            claim.standing = Standing::Shared;
        } else if object.is_some_and(|object| is_inherited(records, object, &parents, claim)) {
            claim.standing = Standing::Inherited;
        }
    }
    sharing::settle(records, listing, &mut claims);
    claims.sort_by(|a, b| a.owner.cmp(&b.owner));
    claims
}

fn layer_of<'a>(layers: &'a mut Vec<Layer>, owner: &Owner) -> &'a mut Layer {
    let index = layers.iter().position(|layer| layer.owner.fits(owner)).unwrap_or_else(|| {
        layers.push(Layer {
            owner: owner.clone(),
            marked: false,
            listed_in: Vec::new(),
            recorded_in: None,
            references: Vec::new(),
        });
        layers.len() - 1
    });
    &mut layers[index]
}

fn fold(records: &Records, mut layers: Vec<Layer>) -> impl Iterator<Item = Vec<Layer>> {
    // What is driven comes first, for its drivers to gather around.
    layers.sort_by_key(|layer| (layer.owner.installer.drives.is_some(), !layer.marked));
    let mut stacks: Vec<Vec<Layer>> = Vec::new();
    for layer in layers {
        let drives = |inner: &Layer| match records.drives(&layer.owner, &inner.owner) {
            // The driver is out of sight, and wrote both marks at once.
            Truth::Unknown => layer.marked && inner.marked,
            known => known == Truth::True,
        };
        // Two drivers of one installer are rivals, even over the same release.
        let has_room = |stack: &[Layer]| stack.iter().all(|each| each.owner.installer != layer.owner.installer);
        match stacks.iter_mut().find(|stack| has_room(stack) && stack.iter().any(drives)) {
            Some(stack) => stack.insert(0, layer),
            None => stacks.push(vec![layer]),
        }
    }
    stacks.into_iter()
}

fn claim(records: &Records, layers: Vec<Layer>, yields: impl Fn(&Owner) -> bool) -> Option<Claim> {
    let owners = || layers.iter().map(|layer| &layer.owner);
    let listed = if layers.iter().any(|layer| !layer.listed_in.is_empty()) {
        Truth::True
    } else if !owners().any(yields) && owners().any(|owner| records.knows_list(owner)) {
        Truth::False
    } else {
        Truth::Unknown
    };
    let exists = owners().map(|owner| records.exists(owner)).max()?;
    let owner = owners().next()?.clone();
    // A list of some of an owner's objects says nothing of what it does to the others.
    let speaks = |entry: &&Entry| entry.record.named.is_empty() || listed == Truth::True;
    let says = records.of(&owner).filter(speaks).find_map(|entry| entry.record.says.clone());
    Some(Claim { owner, layers, exists, listed, standing: Standing::Owner, refusal: None, says })
}

/// Controllers copy labels and annotations from an object, or from its template, to what they make for it.
fn is_inherited(records: &Records, object: &Object, parents: &[&OwnerReference], claim: &Claim) -> bool {
    if claim.listed == Truth::True || claim.controls() {
        return false;
    }
    let view = records.view;
    let is_from_template =
        [kinds::POD, kinds::REPLICA_SET, kinds::JOB, kinds::ENDPOINT_SLICE].iter().any(|kind| object.id.is(kind))
            || object.id.kind == "ControllerRevision";
    if is_from_template && parents.iter().any(|reference| reference.controller == Some(true)) {
        return true;
    }
    let find = |id: &ObjectRef| view.find(id, Depth::Metadata).found();
    if object.id.is(&kinds::ENDPOINTS) {
        return find(&kinds::SERVICE.object(&object.id.namespace, &object.id.name)).is_some();
    }
    let bears_it = |parent: &Object| {
        claim.owners().any(|owner| marks::read_one(&owner.installer, parent).is_some_and(|mark| mark.fits(owner)))
    };
    parents.iter().any(|reference| match find(&view.owner_id(&object.id, reference)) {
        Some(parent) => bears_it(parent),
        None => reference.controller == Some(true),
    })
}
