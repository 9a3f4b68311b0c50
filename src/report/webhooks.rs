//! Each admission webhook: what it intercepts, who answers it, and what is wrong with it.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Serialize;

use crate::admission::programs::{Installed, program_assumed_for};
use crate::admission::{Phase, Request, User, Webhook, Webhooks};
use crate::backends::certificate::Bundle;
use crate::backends::serving::mounted_expiry;
use crate::backends::{Endpoint, Health, health};
use crate::engine;
use crate::kinds::{EndpointSlice, Kind, Service, WebhookConfiguration, WebhookEntry, backing_workloads};
use crate::model::{Depth, Gap, LabelSelector, Object, ObjectRef, Text, Truth, View, kinds};
use crate::ownership::managed_by;
use crate::rules::{Context, Finding, requests_of};

/// Serialised, it is the body of `webhooks list -o json`.
#[derive(Debug, Serialize)]
pub struct WebhookList {
    /// The riskiest first.
    pub webhooks: Vec<WebhookSummary>,
    pub gaps: BTreeSet<Gap>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WebhookSummary {
    pub name: Text,
    pub configuration: ObjectRef,
    /// `mutating` or `validating`.
    #[serde(rename = "type")]
    pub phase: &'static str,
    pub failure_policy: FailurePolicy,
    pub timeout_seconds: i64,
    /// Its rules and selectors, in words.
    pub intercepts: String,
    /// The resources that its rules name.
    pub resources: BTreeSet<Text>,
    pub pods: PodReach,
    /// Empty if it selects every namespace.
    pub namespace_selector: String,
    /// The namespaces that were seen, and that it selects.
    pub namespaces: Vec<Text>,
    pub object_selector: String,
    pub match_conditions: Vec<Text>,
    /// `None` if its `clientConfig` names nothing that could be called.
    pub backend: Option<Backend>,
    pub certificate: Certificate,
    /// Who may put a change back, in words.
    pub installer: Option<String>,
    /// What it rests on, if it is so only once a program has run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assumed: Option<Text>,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum FailurePolicy {
    Fail,
    Ignore,
}

/// Whose creation it intercepts, the widest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum PodReach {
    All,
    /// Selectors or match conditions leave some out.
    Some,
    None,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Backend {
    /// A Service, or a URL's host and port.
    pub address: String,
    pub service: Option<ObjectRef>,
    /// Why it cannot be called: "does not exist".
    pub problem: Option<String>,
    /// `None` for a manifest, a backend outside the cluster, or one that could not be read.
    pub ready_replicas: Option<usize>,
    /// The nodes of the ready replicas.
    pub nodes: BTreeSet<Text>,
    pub workloads: Vec<ObjectRef>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Certificate {
    /// When the last authority in the `caBundle` expires.
    pub expires: Option<Timestamp>,
    /// When the certificate that the backend mounts does.
    pub serving_expires: Option<Timestamp>,
    /// Of the `caBundle`: "is empty", "expired on …".
    pub problem: Option<String>,
}

impl WebhookList {
    /// The webhooks that intercept anything in `namespace` or are served from it, in configurations with these labels.
    pub fn of(context: &Context, namespace: Option<&str>, labels: &LabelSelector) -> WebhookList {
        let view = context.view;
        let findings = engine::findings(context);
        let mut webhooks = Vec::new();
        for webhook in &Webhooks::of(view).called {
            let yet_to_be_made = Object::new(webhook.configuration.clone(), Text::EMPTY);
            let configuration = view.snapshot.get(&webhook.configuration).map_or(&yet_to_be_made, AsRef::as_ref);
            if labels.matches(&configuration.labels) && namespace.is_none_or(|name| concerns(view, webhook, name)) {
                webhooks.push(WebhookSummary::of(context, webhook, configuration, &findings));
            }
        }
        webhooks.sort_by_key(WebhookSummary::safety);
        WebhookList { webhooks, gaps: view.snapshot.coverage.gaps.clone() }
    }
}

fn concerns(view: &View, webhook: &Webhook, namespace: &str) -> bool {
    let service = webhook.endpoint.as_ref().and_then(|endpoint| endpoint.service(view));
    webhook.filter.selects_namespace(view, namespace) != Truth::False
        || service.is_some_and(|id| id.namespace == namespace)
}

impl WebhookSummary {
    fn of(context: &Context, webhook: &Webhook, configuration: &Object, findings: &[Finding]) -> WebhookSummary {
        let view = context.view;
        let entries = WebhookConfiguration::parse(configuration).map(|written| written.webhooks).unwrap_or_default();
        let entry: Option<&WebhookEntry> = entries.iter().find(|entry| entry.name == webhook.name);
        let match_conditions: Vec<Text> = webhook.condition_names();
        let backend = webhook.endpoint.as_ref().map(|endpoint| Backend::of(view, endpoint));
        let service = backend.as_ref().and_then(|backend| backend.service.as_ref());

        let mut namespaces = Vec::new();
        for namespace in view.list(&kinds::NAMESPACE, "", Depth::Metadata) {
            if webhook.filter.selects_namespace(view, &namespace.id.name) == Truth::True {
                namespaces.push(namespace.id.name.clone());
            }
        }
        WebhookSummary {
            name: webhook.name.clone(),
            configuration: webhook.configuration.clone(),
            phase: if webhook.phase == Phase::Mutating { "mutating" } else { "validating" },
            failure_policy: if webhook.fails_closed { FailurePolicy::Fail } else { FailurePolicy::Ignore },
            timeout_seconds: webhook.timeout_seconds,
            intercepts: requests_of(&webhook.filter),
            resources: webhook.filter.rules.iter().flat_map(|rule| rule.resources.clone()).collect(),
            pods: pod_reach(view, webhook, &match_conditions),
            namespace_selector: webhook.filter.namespaces.to_string(),
            namespaces,
            object_selector: webhook.filter.objects.to_string(),
            match_conditions,
            certificate: Certificate {
                expires: entry.and_then(expiry),
                serving_expires: webhook.endpoint.as_ref().and_then(|endpoint| mounted_expiry(view, endpoint)),
                problem: webhook.certificate_flaw(view).map(|flaw| flaw.to_string()),
            },
            installer: rewriter(context, webhook).or_else(|| managed_by(view, context.packs, configuration)),
            assumed: webhook.assumption.as_ref().map(|assumption| assumption.text.clone()),
            findings: findings.iter().filter(|finding| is_about(finding, webhook, service)).cloned().collect(),
            backend,
        }
    }

    /// Whether the user means this webhook: by its own name, or by that of its configuration.
    pub fn is_named(&self, name: &str) -> bool {
        self.name == name
            || self.configuration.name == name
            || self.configuration.type_and_name() == name
            || name.strip_prefix("webhook/") == Some(&self.name)
    }

    /// Least for one that fails closed on all pods and has the fewest replicas.
    fn safety(&self) -> (FailurePolicy, PodReach, usize) {
        let replicas = self.backend.as_ref().and_then(|backend| backend.ready_replicas);
        (self.failure_policy, self.pods, replicas.unwrap_or(usize::MAX))
    }
}

/// The program that writes the whole of the webhook, and so comes before whoever installed that program.
fn rewriter(context: &Context, webhook: &Webhook) -> Option<String> {
    let installed = Installed::behind(context.view, context.packs, &webhook.configuration);
    let program = installed.map(|each| each.program).or_else(|| program_assumed_for(context.packs, webhook))?;
    program.registers.then(|| program.by.name.clone())
}

fn pod_reach(view: &View, webhook: &Webhook, match_conditions: &[Text]) -> PodReach {
    let pod = Object::new(kinds::POD.object("default", ""), "v1".into());
    let request = Request::create(&pod, User::Unknown);
    let filter = &webhook.filter;
    if !filter.includes(&request, &request.resource(view)) {
        PodReach::None
    } else if filter.namespaces.selects_all() && filter.objects.selects_all() && match_conditions.is_empty() {
        PodReach::All
    } else {
        PodReach::Some
    }
}

fn expiry(entry: &WebhookEntry) -> Option<Timestamp> {
    Bundle::decode(&entry.client.ca_bundle).authorities().iter().map(|authority| authority.not_after).max()
}

/// A finding names a whole configuration. Its chain, or else its Service, tells which of the webhooks in it is meant.
fn is_about(finding: &Finding, webhook: &Webhook, service: Option<&ObjectRef>) -> bool {
    if !finding.involved().any(|id| *id == webhook.configuration) {
        return false;
    }
    let mut named: Vec<&Text> = Vec::new();
    for node in finding.chain.iter().flat_map(|link| [&link.from, &link.to]) {
        if node.object == webhook.configuration && !node.part.is_empty() {
            named.push(&node.part);
        }
    }
    if !named.is_empty() {
        return named.contains(&&webhook.name);
    }
    let names_a_backend = finding.objects.first().is_some_and(|id| id.group == webhook.configuration.group)
        && finding.objects.iter().any(|id| id.is(&kinds::SERVICE));
    !names_a_backend || service.is_some_and(|id| finding.objects.contains(id))
}

impl Backend {
    fn of(view: &View, endpoint: &Endpoint) -> Backend {
        let health = health(view, endpoint);
        let mut backend = Backend {
            address: endpoint.to_string(),
            service: endpoint.service(view),
            problem: health.is_dead().then(|| health.predicate()),
            ready_replicas: health.is_dead().then_some(0),
            nodes: BTreeSet::new(),
            workloads: Vec::new(),
        };
        let object = backend.service.as_ref().and_then(|id| view.snapshot.get(id));
        let Some(service) = object.and_then(|object| Service::of(object)) else { return backend };
        backend.workloads = backing_workloads(view, &service).iter().map(|workload| workload.id.clone()).collect();
        if health == Health::Serving {
            backend.count_replicas(view, &service);
        }
        backend
    }

    fn count_replicas(&mut self, view: &View, service: &Service) {
        // A pod with two address families is in two slices.
        let mut pods: BTreeSet<ObjectRef> = BTreeSet::new();
        let mut without_pod: usize = 0;
        for slice in service.slices(view).into_iter().filter_map(|slice| EndpointSlice::of(slice)) {
            for endpoint in slice.endpoints.iter().filter(|endpoint| endpoint.is_ready()) {
                match endpoint.pod(&service.id.namespace) {
                    Some(pod) => pods.extend([pod]),
                    None => without_pod += 1,
                }
                self.nodes.extend(endpoint.node.clone().ok().flatten());
            }
        }
        self.ready_replicas = Some(pods.len() + without_pod);
    }
}
