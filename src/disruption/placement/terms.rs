//! Sets of pods that others follow, avoid or spread among. Equal terms are one value, so each is searched for once.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use kube::core::Expression;

use super::cluster::{Cluster, Topology};
use crate::kinds::PodTerm;
use crate::model::{LabelSelector, Labels, Text};

pub(super) struct Term {
    /// `None` for all of them.
    namespaces: Option<BTreeSet<Text>>,
    /// `None` selects no pod.
    selector: Option<LabelSelector>,
    pub key: Text,
    pub topology: Rc<Topology>,
    members: OnceCell<Vec<usize>>,
    /// The pods that had it as anti-affinity when they were read.
    pub holders: RefCell<Vec<usize>>,
}

#[derive(Default)]
pub(super) struct Terms {
    by_content: HashMap<String, Rc<Term>>,
    /// The terms of anti-affinity, under each namespace that they look at. The empty one stands for all.
    repelling: HashMap<Text, Vec<Rc<Term>>>,
    listed: BTreeSet<*const Term>,
}

impl Term {
    pub fn matches(&self, namespace: &Text, labels: &Labels) -> bool {
        self.namespaces.as_ref().is_none_or(|all| all.contains(namespace))
            && self.selector.as_ref().is_some_and(|selector| selector.matches(labels))
    }

    /// Whether all the pods that it selects, and all that have it, are in this namespace.
    pub fn stays_in(&self, cluster: &Cluster, namespace: &Text) -> bool {
        let own = cluster.pods_in(namespace);
        self.namespaces.as_ref().is_some_and(|all| all.iter().all(|each| each == namespace))
            && self.holders.borrow().iter().all(|holder| own.contains(holder))
    }

    pub fn members(&self, cluster: &Cluster) -> &[usize] {
        self.members.get_or_init(|| {
            let Some(selector) = &self.selector else { return Vec::new() };
            match &self.namespaces {
                Some(namespaces) => namespaces.iter().flat_map(|each| cluster.select(each, selector)).collect(),
                None => {
                    (0..cluster.pods.len()).filter(|pod| selector.matches(&cluster.pods[*pod].object.labels)).collect()
                }
            }
        })
    }
}

impl Cluster {
    /// `namespace` and `labels` are those of the pod that has the term.
    pub(super) fn term(&self, namespace: &Text, labels: &Labels, written: &PodTerm) -> Rc<Term> {
        let mut namespaces: Option<BTreeSet<Text>> = Some(written.namespaces.iter().cloned().collect());
        match (&written.namespace_selector, &mut namespaces) {
            (Some(selector), _) if selector.selects_all() => namespaces = None,
            (Some(selector), Some(names)) => {
                let selected = self.namespaces.iter().filter(|each| selector.matches(&each.labels));
                names.extend(selected.map(|each| each.id.name.clone()));
            }
            (None, Some(names)) if names.is_empty() => drop(names.insert(namespace.clone())),
            _ => {}
        }
        let mut narrower: Vec<Expression> = Vec::new();
        for (key, value) in labels {
            if written.match_keys.iter().any(|each| each == key.as_str()) {
                narrower.push(Expression::Equal(key.clone(), value.clone()));
            }
            if written.mismatch_keys.iter().any(|each| each == key.as_str()) {
                narrower.push(Expression::NotEqual(key.clone(), value.clone()));
            }
        }
        let selector = written.selector.clone().map(|selector| selector.and(narrower));

        let mut terms = self.terms.borrow_mut();
        let key = written.topology_key.clone();
        let term = terms.by_content.entry(format!("{namespaces:?} {selector:?} {key}")).or_insert_with(|| {
            let topology = self.topology(&key);
            Rc::new(Term { namespaces, selector, key, topology, members: OnceCell::new(), holders: RefCell::default() })
        });
        Rc::clone(term)
    }

    pub(super) fn repelling_term(&self, namespace: &Text, labels: &Labels, written: &PodTerm) -> Rc<Term> {
        let term = self.term(namespace, labels, written);
        let mut terms = self.terms.borrow_mut();
        if terms.listed.insert(Rc::as_ptr(&term)) {
            for namespace in term.namespaces.clone().unwrap_or_else(|| BTreeSet::from([Text::EMPTY])) {
                terms.repelling.entry(namespace).or_default().push(Rc::clone(&term));
            }
        }
        term
    }

    /// The terms of other pods' anti-affinity that apply to such a pod.
    pub(super) fn terms_against(&self, namespace: &Text, labels: &Labels) -> Vec<Rc<Term>> {
        let terms = self.terms.borrow();
        let candidates = terms.repelling.get(namespace).into_iter().chain(terms.repelling.get("")).flatten();
        candidates.filter(|term| term.matches(namespace, labels)).cloned().collect()
    }
}
