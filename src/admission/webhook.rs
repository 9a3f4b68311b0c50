//! Admission webhooks, with the server's defaults applied.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use serde_json::{Value, json};

use super::candidates::Candidates;
use super::cel::Memo;
use super::matching::{self, Condition, Filter};
use super::run_time::{merge, written_entry};
use super::{Match, Phase, Request, User};
use crate::backends::certificate::{Bundle, Flaw};
use crate::backends::serving::Serving;
use crate::backends::{Endpoint, certificate_failure, health};
use crate::kinds::{Kind, WebhookConfiguration, WebhookEntry};
use crate::model::{AssumedWebhook, Assumption, Depth, Object, ObjectRef, Text, View, kinds};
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
    fn all_in(configuration: &Object, memo: &Memo) -> Vec<Arc<Webhook>> {
        let entries = WebhookConfiguration::parse(configuration).map(|written| written.webhooks);
        entries.iter().flatten().map(|entry| Arc::new(Webhook::read(configuration, entry, memo))).collect()
    }

    fn read(configuration: &Object, entry: &WebhookEntry, memo: &Memo) -> Webhook {
        Webhook {
            configuration: configuration.id.clone(),
            name: entry.name.clone(),
            phase: if configuration.id.is(&kinds::MUTATING_WEBHOOKS) { Phase::Mutating } else { Phase::Validating },
            fails_closed: entry.failure_policy.as_deref() != Some("Ignore"),
            timeout_seconds: entry.timeout_seconds.unwrap_or(10).clamp(1, 30),
            endpoint: entry.client.endpoint(),
            filter: Filter::of(&entry.rules, &entry.matches),
            conditions: Condition::list(&entry.conditions, |source| memo.parse(source)),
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
        let webhook = Webhook::read(&object, WebhookConfiguration::parse(&object)?.webhooks.first()?, &Memo::of(view));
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

pub struct Webhooks {
    /// As they are written, in the order in which the server calls them.
    pub all: Vec<Arc<Webhook>>,
    /// Those that requests are matched against: `all`, after what programs are assumed to do at run time.
    pub called: Vec<Arc<Webhook>>,
    candidates: Candidates,
}

impl Webhooks {
    pub fn of(view: &View) -> Rc<Webhooks> {
        view.shared(|| {
            let memo = Memo::of(view);
            let mut all = Vec::new();
            for kind in [kinds::MUTATING_WEBHOOKS, kinds::VALIDATING_WEBHOOKS] {
                for configuration in view.list(&kind, "", Depth::SelectedFields) {
                    all.extend_from_slice(&configuration.typed(|object| Webhook::all_in(object, &memo)));
                }
            }
            let called = Webhooks::at_run_time(view, &all);
            Webhooks { all, called, candidates: Candidates::default() }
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
        // `called` has the order of `all`, unless it has webhooks that are not written.
        let start = self.all.partition_point(|webhook| webhook.configuration < *configuration);
        let (before, likely) = self.called.split_at(start.min(self.called.len()));
        likely.iter().chain(before).find(|webhook| webhook.name == name && webhook.configuration == *configuration)
    }

    /// As they are written. Empty for anything but a webhook configuration.
    pub fn in_configuration(&self, configuration: &ObjectRef) -> &[Arc<Webhook>] {
        // The server's order is that of the configurations' kinds and names.
        let (_, rest) = self.all.split_at(self.all.partition_point(|webhook| webhook.configuration < *configuration));
        rest.split_at(rest.partition_point(|webhook| webhook.configuration == *configuration)).0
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
        let mut intercepting = Vec::new();
        for candidate in self.candidates.of(view, &self.called, request).iter() {
            let webhook = &candidate.webhook;
            if !wanted(webhook) {
                continue;
            }
            let mut found = Match::default();
            found.assumptions.extend(webhook.assumption.clone());
            let is_selected = if candidate.selects_namespace {
                webhook.filter.selects_object(request)
            } else {
                webhook.filter.selects(view, request, &mut found).is_some()
            };
            if !is_selected {
                continue;
            }
            let scope = if webhook.phase == Phase::Mutating { &mutating } else { &validating };
            if webhook.conditions.is_empty()
                || matching::meets(view, &webhook.conditions, request, scope, &mut found).is_some()
            {
                intercepting.push((Arc::clone(webhook), found));
            }
        }
        intercepting
    }

    /// Whether a fail-closed webhook has a rule for such a request in its namespace, whatever the object is.
    pub fn may_guard(&self, view: &View, request: &Request) -> bool {
        self.candidates.of(view, &self.called, request).iter().any(|candidate| candidate.webhook.fails_closed)
    }

    /// The fail-closed webhooks on the creation of pods in a namespace, though their other filters may let some by.
    pub fn guarding_pods(&self, view: &View, namespace: &str) -> Vec<Arc<Webhook>> {
        let pod = Object::new(kinds::POD.object(namespace, ""), "v1".into());
        let candidates = self.candidates.of(view, &self.called, &Request::create(&pod, User::Unknown));
        let webhooks = candidates.iter().map(|each| &each.webhook);
        webhooks.filter(|webhook| webhook.fails_closed && webhook.assumption.is_none()).cloned().collect()
    }
}
