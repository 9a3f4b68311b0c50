//! From a finalizer to the controller that clears it. Nothing in a cluster records that, so it is taken from packs or
//! weighed from evidence; see [`super::evidence`].

use std::borrow::Cow;
use std::cell::RefCell;
use std::rc::Rc;

use super::attribution::Attribution;
use super::drivers;
use super::evidence::{self, Question};
use super::rights::{self, Grants};
use super::tie::Tie;
use crate::model::{Depth, FastMap, GroupKind, Object, Resource, Text};
use crate::packs::deletion::{Driver, Finalizer};
use crate::waits::Inputs;

/// Kind, namespace, finalizer, and the field manager that added it.
type Key = (GroupKind, Text, Text, Text);

pub struct Controllers<'a> {
    inputs: Inputs<'a>,
    /// By the address of an answer below.
    ties: RefCell<FastMap<*const Attribution, Option<Rc<Tie>>>>,
    entries: RefCell<FastMap<(GroupKind, Text), Option<&'a Finalizer>>>,
    grants: RefCell<FastMap<(GroupKind, Text), Rc<Grants>>>,
    answers: RefCell<FastMap<Key, Rc<Attribution>>>,
    /// By the names of the driver and of its sidecar.
    drivers: RefCell<FastMap<(String, String), Rc<Attribution>>>,
}

impl<'a> Controllers<'a> {
    pub fn new(inputs: &Inputs<'a>) -> Controllers<'a> {
        Controllers {
            inputs: *inputs,
            ties: RefCell::default(),
            entries: RefCell::default(),
            grants: RefCell::default(),
            answers: RefCell::default(),
            drivers: RefCell::default(),
        }
    }

    /// What the packs say of the finalizer.
    pub fn entry(&self, object: &Object, finalizer: &Text) -> Option<&'a Finalizer> {
        let packs = self.inputs.packs;
        let mut entries = self.entries.borrow_mut();
        let entry = entries.entry((object.id.group_kind(), finalizer.clone()));
        *entry.or_insert_with_key(|(kind, finalizer)| packs.deletion.finalizer(kind, finalizer))
    }

    pub fn of(&self, object: &Object, finalizer: &Text) -> Rc<Attribution> {
        let (view, kind) = (self.inputs.view, object.id.group_kind());
        let entry = self.entry(object, finalizer);
        if let Some(answer) = entry.and_then(|entry| self.driver_of(object, entry.driver.as_ref()?)) {
            return answer;
        }
        let known = entry.and_then(|entry| entry.controller.as_ref());
        if let Some(known) = known.filter(|known| known.external) {
            return Rc::new(Attribution::External(known.name.clone()));
        }
        let resource =
            view.snapshot.catalog.get(&kind).map_or_else(|| Cow::Owned(Resource::guessed_from(object)), Cow::Borrowed);
        let local = Some(&object.id.namespace).filter(|namespace| !namespace.is_empty());
        let local = local.map(|namespace| self.grants_in(&resource, namespace));
        // Most namespaces grant nothing of their own, and share one answer.
        let local = local.filter(|grants| !grants.found.is_empty() || !grants.complete);
        let namespace = if local.is_some() { object.id.namespace.clone() } else { Text::EMPTY };
        let manager = object.managers.iter().find(|manager| manager.finalizers.contains(finalizer));
        let manager = manager.map(|manager| manager.name.clone()).unwrap_or_default();
        let mut answers = self.answers.borrow_mut();
        let answer = answers.entry((kind, namespace, finalizer.clone(), manager.clone())).or_insert_with(|| {
            let mut grants = Grants::clone(&self.grants_in(&resource, &Text::EMPTY));
            if let Some(local) = local {
                grants.found.extend(local.found.iter().cloned());
                grants.complete &= local.complete;
            }
            let question = Question { resource: &resource, finalizer, manager: &manager, known, grants: &grants };
            let answer = evidence::weigh(&self.inputs, &question);
            if matches!(answer, Attribution::Unknown { .. }) && resource.namespaced {
                return evidence::bound_elsewhere(&self.inputs, &question).unwrap_or_else(|| Rc::new(answer));
            }
            Rc::new(answer)
        });
        Rc::clone(answer)
    }

    /// `answer` is one that [`Controllers::of`] has given.
    pub fn tie(&self, answer: &Rc<Attribution>) -> Option<Rc<Tie>> {
        let Attribution::Found { controllers, .. } = answer.as_ref() else { return None };
        let mut ties = self.ties.borrow_mut();
        ties.entry(Rc::as_ptr(answer)).or_insert_with(|| Tie::among(controllers).map(Rc::new)).clone()
    }

    /// The controller of the object's kind, whatever its finalizers.
    pub fn of_kind(&self, object: &Object) -> Rc<Attribution> {
        self.of(object, &object.id.group)
    }

    /// Only for an object that is being deleted: a volume is not to be deleted so that its driver can go.
    fn driver_of(&self, object: &Object, driver: &Driver) -> Option<Rc<Attribution>> {
        object.deleted?;
        self.inputs.view.find(&object.id, Depth::SelectedFields);
        let name = driver.field.texts(object).pop()?;
        let mut drivers = self.drivers.borrow_mut();
        let answer = drivers.entry((name.clone(), driver.sidecar.clone()));
        Some(Rc::clone(answer.or_insert_with(|| Rc::new(drivers::find(self.inputs.view, &name, &driver.sidecar)))))
    }

    fn grants_in(&self, resource: &Resource, namespace: &Text) -> Rc<Grants> {
        let mut all = self.grants.borrow_mut();
        let entry = all.entry((resource.kind.clone(), namespace.clone()));
        Rc::clone(entry.or_insert_with(|| Rc::new(rights::grants(self.inputs.view, resource, namespace))))
    }
}
