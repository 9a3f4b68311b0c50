//! Narrows the webhooks down to those whose rules cover a request, and whose selector does not rule out its namespace.
//! Requests of one shape in one namespace share the answer.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use kube::core::Expression as Requirement;

use super::{NAME_LABEL, Operation, Request, Webhook};
use crate::model::{FastMap, GroupKind, LabelIndex, Object, Resource, Text, Truth, View, kinds};

/// All that rules look at in a request.
type Shape = (Operation, GroupKind, Text, &'static str);

pub struct Candidate {
    pub webhook: Arc<Webhook>,
    /// Whether the request is known to pass the namespace selector.
    pub selects_namespace: bool,
}

#[derive(Default)]
pub struct Candidates {
    by_shape: RefCell<FastMap<Shape, Covering>>,
    /// The webhooks that want a label on the namespace, under each value that will do.
    opt_in: OnceCell<LabelIndex>,
}

/// The webhooks whose rules cover a shape, as positions in the list of all.
struct Covering {
    all: Vec<usize>,
    /// Those that no namespace has to opt into.
    catch_all: Vec<usize>,
    by_namespace: FastMap<Text, Rc<[Candidate]>>,
}

impl Candidates {
    /// `webhooks` must be the same at every call.
    pub fn of(&self, view: &View, webhooks: &[Arc<Webhook>], request: &Request) -> Rc<[Candidate]> {
        let shape = (request.operation, request.target.group_kind(), request.version.clone(), request.subresource);
        let mut by_shape = self.by_shape.borrow_mut();
        let covering =
            by_shape.entry(shape).or_insert_with(|| Covering::of(webhooks, request, &request.resource(view)));
        let namespace = if covering.all.is_empty() { Text::EMPTY } else { request.target.namespace.clone() };
        if let Some(candidates) = covering.by_namespace.get(&namespace) {
            return Rc::clone(candidates);
        }
        let candidates: Rc<[Candidate]> = self.in_namespace(view, webhooks, covering, &namespace).into();
        covering.by_namespace.insert(namespace, Rc::clone(&candidates));
        candidates
    }

    fn in_namespace(&self, view: &View, webhooks: &[Arc<Webhook>], covering: &Covering, name: &Text) -> Vec<Candidate> {
        let held = view.snapshot.get(&kinds::NAMESPACE.object("", name));
        let held = held.filter(|namespace| namespace.labels.contains_key(NAME_LABEL));
        let positions = match held {
            Some(namespace) if covering.catch_all.len() < covering.all.len() => {
                self.that_may_select(webhooks, covering, namespace)
            }
            _ => covering.all.clone(),
        };
        let mut candidates = Vec::new();
        for webhook in positions.into_iter().filter_map(|position| webhooks.get(position)) {
            let selects = match held {
                _ if name.is_empty() => Truth::Unknown,
                Some(namespace) => webhook.filter.namespaces.matches(&namespace.labels).into(),
                None => webhook.filter.selects_namespace(view, name),
            };
            if selects != Truth::False {
                candidates.push(Candidate { webhook: Arc::clone(webhook), selects_namespace: selects == Truth::True });
            }
        }
        candidates
    }

    fn that_may_select(&self, webhooks: &[Arc<Webhook>], covering: &Covering, namespace: &Object) -> Vec<usize> {
        let opt_in = self.opt_in.get_or_init(|| {
            let mut index = LabelIndex::default();
            for (position, webhook) in webhooks.iter().enumerate() {
                match opt_in_label(webhook) {
                    Some(Requirement::Equal(key, value)) => index.add(position, key, value),
                    Some(Requirement::In(key, values)) => {
                        values.iter().for_each(|value| index.add(position, key, value))
                    }
                    _ => {}
                }
            }
            index
        });
        let mut positions = covering.catch_all.clone();
        for (key, value) in namespace.labels.iter() {
            positions.extend(opt_in.with(key, value).iter().filter(|each| covering.all.binary_search(each).is_ok()));
        }
        positions.sort_unstable();
        positions.dedup();
        positions
    }
}

impl Covering {
    fn of(webhooks: &[Arc<Webhook>], request: &Request, resource: &Resource) -> Covering {
        let mut covering = Covering { all: Vec::new(), catch_all: Vec::new(), by_namespace: FastMap::default() };
        // The server never sends admission's own objects to a webhook, so that they can always be repaired.
        if request.target.group == kinds::POLICY.group {
            return covering;
        }
        for (position, webhook) in webhooks.iter().enumerate() {
            if webhook.filter.includes(request, resource) {
                covering.all.push(position);
                if opt_in_label(webhook).is_none() {
                    covering.catch_all.push(position);
                }
            }
        }
        covering
    }
}

/// A requirement that only a namespace with one of some known labels meets.
fn opt_in_label(webhook: &Webhook) -> Option<&Requirement> {
    let mut requirements = webhook.filter.namespaces.requirements().map(|(_, requirement)| requirement);
    requirements.find(|requirement| matches!(requirement, Requirement::Equal(..) | Requirement::In(..)))
}
