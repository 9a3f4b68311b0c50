//! Which disruption budgets select which pods.
//!
//! A namespace is indexed when it is first asked about, and its pods only when a budget's members are. So the cost
//! grows with the pods that a question concerns, and never with budgets times pods.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use kube::core::Expression;

use super::spec::Budget;
use super::tally::{PodState, Scale, Tally};
use crate::kinds::{DisruptionBudget, Kind};
use crate::model::{Depth, LabelSelector, Labels, Object, Text, View, kinds};

/// The budgets of one namespace.
#[derive(Default)]
pub struct Budgets {
    namespace: Text,
    pub all: Vec<Rc<Budget>>,
    /// Whether there may be more: the list was not read, or it was saved without the fields of a budget.
    pub is_partial: bool,
    /// By key and value, the budgets that select only pods with that label.
    by_label: HashMap<String, HashMap<String, Vec<usize>>>,
    /// The budgets that ask for no particular label.
    unindexed: Vec<usize>,
    /// The pods of each budget.
    members: OnceCell<Vec<Vec<Arc<Object>>>>,
}

#[derive(Default)]
struct ByNamespace(RefCell<HashMap<Text, Rc<Budgets>>>);

impl Budgets {
    pub fn of(view: &View, namespace: &Text) -> Rc<Budgets> {
        let built = view.shared(ByNamespace::default);
        let mut built = built.0.borrow_mut();
        Rc::clone(built.entry(namespace.clone()).or_insert_with(|| Rc::new(Budgets::read(view, namespace))))
    }

    fn read(view: &View, namespace: &Text) -> Budgets {
        let mut budgets = Budgets { namespace: namespace.clone(), ..Budgets::default() };
        budgets.is_partial = !view.snapshot.covers(&kinds::DISRUPTION_BUDGET, namespace);
        for object in view.list(&kinds::DISRUPTION_BUDGET, namespace, Depth::SelectedFields) {
            let Some(fields) = DisruptionBudget::of(object) else {
                budgets.is_partial = true;
                continue;
            };
            // The server would not store a budget without a valid limit, so it holds nothing.
            if let Some(limit) = fields.limit() {
                budgets.all.push(Rc::new(Budget {
                    object: Arc::clone(object),
                    fields,
                    limit,
                    position: budgets.all.len(),
                }));
            }
        }
        budgets.index();
        budgets
    }

    /// Files each budget under the label that the fewest budgets ask for, since many share one such as the release's.
    fn index(&mut self) {
        let mut uses: HashMap<(&str, &str), usize> = HashMap::new();
        for selector in self.all.iter().filter_map(|budget| budget.selector()) {
            for (key, values) in required_labels(selector) {
                for value in values {
                    *uses.entry((key, value)).or_default() += 1;
                }
            }
        }
        for budget in &self.all {
            let Some(selector) = budget.selector() else { continue };
            let rarest = required_labels(selector)
                .into_iter()
                .min_by_key(|(key, values)| values.iter().filter_map(|value| uses.get(&(*key, *value))).sum::<usize>());
            let Some((key, values)) = rarest else {
                self.unindexed.push(budget.position);
                continue;
            };
            for value in values {
                let by_value = self.by_label.entry(key.to_owned()).or_default();
                by_value.entry(value.to_owned()).or_default().push(budget.position);
            }
        }
    }

    pub fn named(&self, name: &Text) -> Option<&Rc<Budget>> {
        self.all.get(self.all.binary_search_by(|budget| budget.object.id.name.cmp(name)).ok()?)
    }

    /// Those that select a pod with these labels, by name. With two or more, the eviction API answers 500 for every
    /// pod that is not [`PodState::Exempt`], and kubectl does not try again.
    pub fn selecting(&self, labels: &Labels) -> Vec<&Rc<Budget>> {
        let mut positions: Vec<usize> = self.unindexed.clone();
        for (key, value) in labels {
            positions.extend(self.by_label.get(key).and_then(|by_value| by_value.get(value)).into_iter().flatten());
        }
        positions.sort_unstable();
        positions.iter().filter_map(|position| self.all.get(*position)).filter(|each| each.selects(labels)).collect()
    }

    /// The pods that one of these budgets selects, finished and terminating ones included. Only their metadata is read.
    pub fn pods(&self, view: &View, budget: &Budget) -> &[Arc<Object>] {
        let members = self.members.get_or_init(|| {
            let mut members = vec![Vec::new(); self.all.len()];
            for pod in view.list(&kinds::POD, &self.namespace, Depth::Metadata) {
                for each in self.selecting(&pod.labels) {
                    members[each.position].push(Arc::clone(pod));
                }
            }
            members
        });
        members.get(budget.position).map_or(&[], Vec::as_slice)
    }

    /// The budget's counts as they are now, for a simulation to change. `None` if a pod's state was not read.
    pub fn tally(&self, view: &View, budget: &Rc<Budget>) -> Option<Tally> {
        let pods = self.pods(view, budget);
        if pods.iter().any(|pod| pod.depth < Depth::SelectedFields) {
            // This asks for the namespace's pods in one request.
            drop(view.list(&kinds::POD, &self.namespace, Depth::SelectedFields));
        }
        if view.is_of_cluster() && !view.snapshot.covers(&kinds::POD, &self.namespace) {
            return None;
        }
        let mut tally = Tally::new(budget);
        for pod in pods {
            tally.add(&Scale::of(view, pod));
            if PodState::of(pod)? == PodState::Ready {
                tally.healthy += 1;
            }
        }
        Some(tally)
    }
}

/// Each label that a selected pod must have, with the values that it may have.
fn required_labels(selector: &LabelSelector) -> Vec<(&str, Vec<&str>)> {
    let mut required = Vec::new();
    for (key, requirement) in selector.requirements() {
        match requirement {
            Expression::Equal(_, value) => required.push((key, vec![value.as_str()])),
            Expression::In(_, values) => required.push((key, values.iter().map(String::as_str).collect())),
            _ => {}
        }
    }
    required
}
