//! Admission webhooks, with the server's defaults applied.

use std::cell::{LazyCell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use serde_json::{Value, json};

use super::matching::{self, Condition, Filter};
use super::run_time::{merge, written_entry};
use super::{Match, Operation, Phase, Request, User};
use crate::backends::certificate::{Bundle, Flaw};
use crate::backends::serving::Serving;
use crate::backends::{Endpoint, certificate_failure, health};
use crate::kinds::{Kind, WebhookConfiguration, WebhookEntry};
use crate::model::{AssumedWebhook, Assumption, Depth, GroupKind, Object, ObjectRef, Text, Truth, View, kinds};
use crate::plan::{Change, FieldPath, Step};

#[derive(Debug)]
pub struct Webhook {
    pub configuration: ObjectRef,
    pub name: Text,
    pub phase: Phase,
    pub fails_closed: bool,
    pub timeout_seconds: i64,
    pub endpoint: Option<Endpoint>,
    pub filter: Filter,
    pub(super) conditions: Vec<Condition>,
    bundle: Bundle,
    /// False for a manifest.
    pub from_server: bool,
    /// Set if it intercepts anything only once a program has registered it or filled it in.
    pub assumption: Option<Assumption>,
}

impl Webhook {
    fn all_in(configuration: &Object) -> Vec<Arc<Webhook>> {
        let entries = WebhookConfiguration::parse(configuration).map(|written| written.webhooks);
        entries.iter().flatten().map(|entry| Arc::new(Webhook::read(configuration, entry))).collect()
    }

    fn read(configuration: &Object, entry: &WebhookEntry) -> Webhook {
        Webhook {
            configuration: configuration.id.clone(),
            name: entry.name.clone(),
            phase: if configuration.id.is(&kinds::MUTATING_WEBHOOKS) { Phase::Mutating } else { Phase::Validating },
            fails_closed: entry.failure_policy.as_deref() != Some("Ignore"),
            timeout_seconds: entry.timeout_seconds.unwrap_or(10).clamp(1, 30),
            endpoint: entry.client.endpoint(),
            filter: Filter::of(&entry.rules, &entry.matches),
            conditions: Condition::list(&entry.conditions, &BTreeMap::new()),
            bundle: Bundle::decode(&entry.client.ca_bundle),
            from_server: configuration.from_server,
            assumption: None,
        }
    }

    /// One webhook after all that is assumed of it. `None` if that makes no valid entry.
    fn assumed(view: &View, changes: &[&AssumedWebhook]) -> Option<Webhook> {
        let AssumedWebhook { configuration, name, .. } = changes.first()?;
        let written = view.snapshot.get(configuration).and_then(|object| written_entry(object, name));
        let mut entry: Value = written.cloned().unwrap_or_else(|| json!({}));
        for change in changes {
            merge(&mut entry, &change.fields);
        }
        entry["name"] = json!(name);
        let manifest = json!({"metadata": {"name": configuration.name}, "webhooks": [entry]});
        let object = Object::from_item(&manifest, &configuration.group_kind(), "v1", Depth::Whole)?;
        let webhook = Webhook::read(&object, WebhookConfiguration::parse(&object)?.webhooks.first()?);
        Some(Webhook { assumption: changes.iter().find_map(|change| change.assumption.clone()), ..webhook })
    }

    /// Its configuration. `None` if that does not hold it yet, so that there is nothing to edit.
    pub fn written_in<'a>(&self, view: &View<'a>) -> Option<&'a Arc<Object>> {
        view.snapshot.get(&self.configuration).filter(|object| written_entry(object, &self.name).is_some())
    }

    pub fn condition_names(&self) -> Vec<Text> {
        self.conditions.iter().map(|condition| condition.label.clone()).collect()
    }

    /// Where its entry lies in its configuration.
    pub fn path(&self) -> FieldPath {
        FieldPath::of("webhooks").item("name", &self.name)
    }

    /// The step that lets requests pass unchecked while a plan runs.
    pub fn opened(&self, view: &View) -> Option<Step> {
        let configuration = self.written_in(view)?;
        Some(Step::open(configuration, Change::set(configuration, self.path().key("failurePolicy"), "Ignore")))
    }

    pub fn certificate_flaw(&self, view: &View) -> Option<Flaw> {
        self.bundle.flaw(self.endpoint.as_ref()?, self.from_server, view.now)
    }

    pub fn serving_certificate(&self, view: &View) -> Serving {
        self.endpoint.as_ref().map_or(Serving::NothingWrong, |endpoint| Serving::of(view, endpoint, &self.bundle))
    }

    /// Why every handshake with its backend fails for certain. A manifest's bundle may yet be replaced.
    pub fn certificate_failure(&self, view: &View) -> Option<String> {
        if !self.from_server {
            return None;
        }
        certificate_failure(view, self.endpoint.as_ref()?, &self.bundle)
    }

    /// Why every call to it fails now, if that can be seen: "service/guard (shop) does not exist".
    pub fn why_dead(&self, view: &View) -> Option<String> {
        let endpoint = self.endpoint.as_ref()?;
        let health = health(view, endpoint);
        if health.is_dead() {
            return Some(format!("{endpoint} {}", health.predicate()));
        }
        self.certificate_failure(view)
    }
}

/// All that rules look at in a request.
type Shape = (Operation, GroupKind, Text, &'static str);
type Selection = Rc<[Arc<Webhook>]>;

pub struct Webhooks {
    /// As they are written, in the order in which the server calls them.
    pub all: Vec<Arc<Webhook>>,
    /// Those that requests are matched against: `all`, after what programs are assumed to do at run time.
    pub called: Vec<Arc<Webhook>>,
    by_shape: RefCell<HashMap<Shape, Selection>>,
    by_namespace: RefCell<HashMap<(Shape, Text), Selection>>,
}

impl Webhooks {
    pub fn of(view: &View) -> Rc<Webhooks> {
        view.shared(|| {
            let mut all = Vec::new();
            for kind in [kinds::MUTATING_WEBHOOKS, kinds::VALIDATING_WEBHOOKS] {
                for configuration in view.list(&kind, "", Depth::SelectedFields) {
                    all.extend_from_slice(&configuration.typed(Webhook::all_in));
                }
            }
            let called = Webhooks::at_run_time(view, &all);
            Webhooks { all, called, by_shape: RefCell::default(), by_namespace: RefCell::default() }
        })
    }

    fn at_run_time(view: &View, written: &[Arc<Webhook>]) -> Vec<Arc<Webhook>> {
        let mut changes: BTreeMap<(&ObjectRef, &Text), Vec<&AssumedWebhook>> = BTreeMap::new();
        for change in view.snapshot.assumed_webhooks.iter() {
            changes.entry((&change.configuration, &change.name)).or_default().push(change);
        }
        let mut called = Vec::new();
        for webhook in written {
            let own = changes.remove(&(&webhook.configuration, &webhook.name));
            called.push(own.and_then(|own| Webhook::assumed(view, &own)).map_or_else(|| webhook.clone(), Arc::new));
        }
        let added = changes.values().filter_map(|own| Webhook::assumed(view, own));
        // One without a backend was only to be filled in, and a fix has removed it since.
        called.extend(added.filter(|webhook| webhook.endpoint.is_some()).map(Arc::new));
        called.sort_by_key(|webhook| webhook.phase != Phase::Mutating);
        called
    }

    pub fn named(&self, configuration: &ObjectRef, name: &str) -> Option<&Arc<Webhook>> {
        self.called.iter().find(|webhook| webhook.name == name && webhook.configuration == *configuration)
    }

    /// The webhooks that the request is, or may be, sent to, among those that `wanted` accepts.
    pub fn intercepting(
        &self,
        view: &View,
        request: &Request,
        wanted: impl Fn(&Webhook) -> bool,
    ) -> Vec<(Arc<Webhook>, Match)> {
        let scope_in = |phase: Phase| LazyCell::new(move || matching::scope(view, request, phase));
        let (mutating, validating) = (scope_in(Phase::Mutating), scope_in(Phase::Validating));
        let accepts = |webhook: &Arc<Webhook>| {
            let mut found = Match::default();
            found.assumptions.extend(webhook.assumption.clone());
            webhook.filter.selects(view, request, &mut found)?;
            if !webhook.conditions.is_empty() {
                let scope = if webhook.phase == Phase::Mutating { &mutating } else { &validating };
                matching::meets(view, &webhook.conditions, request, scope, &mut found)?;
            }
            Some((webhook.clone(), found))
        };
        self.candidates(view, request).iter().filter(|webhook| wanted(webhook)).filter_map(accepts).collect()
    }

    /// The fail-closed webhooks on the creation of pods in a namespace, though their other filters may let some by.
    pub fn guarding_pods(&self, view: &View, namespace: &str) -> Vec<Arc<Webhook>> {
        let pod = Object::new(kinds::POD.object(namespace, ""), "v1".into());
        let candidates = self.candidates(view, &Request::create(&pod, User::Unknown));
        candidates.iter().filter(|webhook| webhook.fails_closed && webhook.assumption.is_none()).cloned().collect()
    }

    /// Those whose rules cover the request, and whose selector does not rule out the namespace that it is in.
    fn candidates(&self, view: &View, request: &Request) -> Selection {
        let shape = (request.operation, request.target.group_kind(), request.version.clone(), request.subresource);
        let (covering, namespace) = (self.covering(view, request, shape.clone()), &request.target.namespace);
        if covering.is_empty() || namespace.is_empty() {
            return covering;
        }
        let may_select = |webhook: &&Arc<Webhook>| webhook.filter.selects_namespace(view, namespace) != Truth::False;
        let mut by_namespace = self.by_namespace.borrow_mut();
        let entry = by_namespace.entry((shape, namespace.clone()));
        entry.or_insert_with(|| covering.iter().filter(may_select).cloned().collect()).clone()
    }

    fn covering(&self, view: &View, request: &Request, shape: Shape) -> Selection {
        let mut by_shape = self.by_shape.borrow_mut();
        let covering = by_shape.entry(shape).or_insert_with(|| {
            // The server never sends admission's own objects to a webhook, so that they can always be repaired.
            let (resource, exempt) = (request.resource(view), request.target.group == kinds::POLICY.group);
            self.called
                .iter()
                .filter(|webhook| !exempt && webhook.filter.includes(request, &resource))
                .cloned()
                .collect()
        });
        covering.clone()
    }
}
