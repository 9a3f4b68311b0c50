//! Follows the references that packs describe, in both directions. [`super::effects`] says what they mean.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use serde_json::Value;

use crate::model::{Depth, FastMap, GroupKind, Json, OMITTED, Object, ObjectRef, Text, Truth, View};
use crate::packs::Packs;
use crate::packs::deletion::{Effect, Path, Reference, Test, any_matches};
use crate::waits::Inputs;

/// One object naming another.
#[derive(Clone)]
pub struct ResolvedReference<'a> {
    pub rule: &'a Reference,
    pub referrer: &'a Arc<Object>,
    pub target: ObjectRef,
}

#[derive(Default)]
pub struct Ties<'a> {
    pub found: Vec<ResolvedReference<'a>>,
    /// The kinds that may hold more, but were not read.
    pub unseen: BTreeSet<GroupKind>,
}

/// The referrers of one rule and one kind, by target.
struct Index<'a> {
    referrers: FastMap<ObjectRef, Vec<&'a Arc<Object>>>,
    complete: bool,
}

/// The rules that concern one kind.
struct Rules<'a> {
    from: Vec<&'a Reference>,
    to: Vec<Incoming<'a>>,
}

struct Incoming<'a> {
    number: usize,
    rule: &'a Reference,
    referring_kinds: OnceCell<Vec<GroupKind>>,
}

pub struct References<'a> {
    pub view: &'a View<'a>,
    pub packs: &'a Packs,
    rules: RefCell<FastMap<GroupKind, Rc<Rules<'a>>>>,
    /// By rule, kind and namespace.
    indexes: RefCell<FastMap<(usize, GroupKind, Text), Rc<Index<'a>>>>,
}

impl<'a> References<'a> {
    pub fn new(inputs: &Inputs<'a>) -> References<'a> {
        References { view: inputs.view, packs: inputs.packs, rules: RefCell::default(), indexes: RefCell::default() }
    }

    fn rules_for(&self, kind: &GroupKind) -> Rc<Rules<'a>> {
        if let Some(rules) = self.rules.borrow().get(kind) {
            return Rc::clone(rules);
        }
        let mut rules = Rules { from: Vec::new(), to: Vec::new() };
        for (number, rule) in self.packs.deletion.references.iter().enumerate() {
            if any_matches(&rule.from, kind) {
                rules.from.push(rule);
            }
            if any_matches(&rule.to, kind) {
                rules.to.push(Incoming { number, rule, referring_kinds: OnceCell::new() });
            }
        }
        Rc::clone(self.rules.borrow_mut().entry(kind.clone()).or_insert(Rc::new(rules)))
    }

    /// What the object names, under the rules that have an effect on it which `wanted` accepts.
    pub fn from(&self, referrer: &'a Arc<Object>, wanted: impl Fn(Effect) -> bool) -> Ties<'a> {
        let (mut ties, kind) = (Ties::default(), referrer.id.group_kind());
        let applies = |rule: &&Reference| rule.referrer.on(referrer).is_some_and(|(effect, _)| wanted(effect));
        for rule in self.rules_for(&kind).from.iter().copied().filter(applies) {
            self.view.find(&referrer.id, depth_of(rule));
            match self.targets(rule, referrer) {
                Some(targets) => {
                    ties.found.extend(targets.into_iter().map(|target| ResolvedReference { rule, referrer, target }))
                }
                None => drop(ties.unseen.insert(kind.clone())),
            }
        }
        ties
    }

    /// What names the object, under the rules that `wanted` accepts.
    pub fn to(&self, target: &ObjectRef, wanted: impl Fn(&Reference) -> bool) -> Ties<'a> {
        let (mut ties, kind) = (Ties::default(), target.group_kind());
        for incoming in self.rules_for(&kind).to.iter().filter(|incoming| wanted(incoming.rule)) {
            let rule = incoming.rule;
            let scope = if rule.same_namespace { target.namespace.clone() } else { Text::EMPTY };
            for from in incoming.referring_kinds.get_or_init(|| self.referring_kinds(rule, &kind)) {
                let index = self.index(incoming.number, rule, from, &scope);
                let referrers = index.referrers.get(target).into_iter().flatten();
                ties.found.extend(referrers.map(|referrer| ResolvedReference {
                    rule,
                    referrer,
                    target: target.clone(),
                }));
                if !index.complete {
                    ties.unseen.insert(from.clone());
                }
            }
        }
        ties
    }

    fn referring_kinds(&self, rule: &Reference, target: &GroupKind) -> Vec<GroupKind> {
        if !rule.from.iter().any(|kind| kind.kind == "*" || kind.group == "*") {
            return rule.from.clone();
        }
        let by_domain = rule.to.iter().any(|kind| kind.group == "*");
        let held = self.view.snapshot.kinds().filter(|kind| any_matches(&rule.from, kind));
        held.filter(|kind| !by_domain || domains(&kind.group).any(|domain| target.group == domain)).cloned().collect()
    }

    fn index(&self, number: usize, rule: &Reference, kind: &GroupKind, namespace: &Text) -> Rc<Index<'a>> {
        let key = (number, kind.clone(), namespace.clone());
        let mut indexes = self.indexes.borrow_mut();
        let index = indexes.entry(key).or_insert_with(|| {
            let mut index =
                Index { referrers: FastMap::default(), complete: self.view.snapshot.covers(kind, namespace) };
            for referrer in self.view.list(kind, namespace, depth_of(rule)) {
                let targets = self.targets(rule, referrer);
                index.complete &= targets.is_some();
                for target in targets.into_iter().flatten() {
                    index.referrers.entry(target).or_default().push(referrer);
                }
            }
            Rc::new(index)
        });
        Rc::clone(index)
    }

    /// `None` when the fields were not read.
    fn targets(&self, rule: &Reference, referrer: &Object) -> Option<BTreeSet<ObjectRef>> {
        let mut values = rule.field.read(referrer)?;
        if values.iter().all(|value| value == "") {
            values = rule.default.iter().map(|name| Value::from(name.as_str())).collect();
        }
        match Test::all_hold(&rule.when, referrer).min(Test::one_holds(&rule.when_any, referrer)) {
            _ if values.is_empty() => Some(BTreeSet::new()),
            Truth::False => Some(BTreeSet::new()),
            Truth::True if !values.iter().any(|value| value == OMITTED) => {
                Some(values.iter().filter_map(|value| self.target(rule, referrer, value)).collect())
            }
            Truth::True | Truth::Unknown => None,
        }
    }

    fn target(&self, rule: &Reference, referrer: &Object, value: &Value) -> Option<ObjectRef> {
        let name = value.as_str().or_else(|| value.text("name")).filter(|name| !name.is_empty())?;
        let kind = self.kind(rule, referrer, value)?;
        if rule.generated {
            let id = kind.object(&referrer.id.namespace, format!("{}-{name}", referrer.id.name));
            let owner = self.view.snapshot.get(&id)?.controller()?;
            return (owner.name == referrer.id.name && owner.uid == referrer.uid).then_some(id);
        }
        if let Some(field) = &rule.target_field {
            let mut all = self.view.list(&kind, "", Depth::SelectedFields);
            return all.find(|each| field.texts(each).iter().any(|text| text == name)).map(|each| each.id.clone());
        }
        let stated = value.text("namespace").filter(|namespace| !namespace.is_empty()).map(str::to_owned);
        let stated = stated.or_else(|| rule.namespace_field.as_ref()?.texts(referrer).pop());
        let namespaced = match self.view.snapshot.catalog.get(&kind) {
            Some(resource) => resource.namespaced,
            None => stated.is_some() || rule.elsewhere.is_none(),
        };
        let namespace = if namespaced { stated.as_deref().unwrap_or(&referrer.id.namespace) } else { "" };
        let id = kind.object(namespace, name);
        if rule.any_namespace && self.view.snapshot.get(&id).is_none() {
            let mut all = self.view.list(&kind, "", Depth::Metadata);
            return Some(all.find(|each| each.id.name == name).map_or(id, |each| each.id.clone()));
        }
        Some(id)
    }

    fn kind(&self, rule: &Reference, referrer: &Object, value: &Value) -> Option<GroupKind> {
        let versioned = value.text("apiVersion").map(|text| text.split_once('/').map_or("", |(group, _)| group));
        let group = value.text("apiGroup").or(value.text("group")).or(versioned);
        let pattern = match value.text("kind") {
            Some(kind) if rule.to.is_empty() => return Some(GroupKind::new(group.unwrap_or_default(), kind)),
            Some(kind) => rule.to.iter().find(|each| {
                each.kind == kind && (each.group == "*" || group.is_none_or(|group| each.group == group))
            })?,
            None => rule.to.first()?,
        };
        if pattern.group != "*" {
            return Some(pattern.clone());
        }
        let mut candidates = domains(&referrer.id.group).map(|group| GroupKind::new(group, &pattern.kind));
        candidates.find(|kind| self.view.snapshot.catalog.get(kind).is_some())
    }
}

/// `s3.aws.example.com`, `aws.example.com`, `example.com`, `com`.
fn domains(group: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(group), |domain| domain.split_once('.').map(|(_, parent)| parent))
}

fn depth_of(rule: &Reference) -> Depth {
    if rule.paths().all(Path::is_in_metadata) { Depth::Metadata } else { Depth::SelectedFields }
}
