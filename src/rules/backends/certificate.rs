//! `webhook-certificate`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::shared::{configurations, held_by_webhooks, requests_of};
use super::{injector, reported_errors};
use crate::admission::{Webhook, Webhooks};
use crate::backends::certificate::Flaw;
use crate::backends::serving::{Defect, Fault, Serving};
use crate::backends::{conversion_endpoint, health};
use crate::kinds::{ApiService, Endpoint, Kind};
use crate::model::prose::listing;
use crate::model::{Assumption, Depth, Handshake, ObjectRef, View, kinds};
use crate::plan::{Plan, Safety, Step};
use crate::rules::{Context, Finding, Fix, FixKind, Rule, Severity, accepted_rules};

pub const RULE: Rule =
    Rule { name: "webhook-certificate", manual: include_str!("../../../docs/rules/webhook-certificate.md"), check };

const ADVICE: &str = "Renew the certificate, or restart whatever injects the caBundle.";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Problem {
    Bundle(Flaw),
    Served(Box<Fault>),
}

impl Problem {
    fn of(view: &View, webhook: &Webhook) -> Option<Problem> {
        match (webhook.certificate_flaw(view), webhook.serving_certificate(view)) {
            (Some(flaw), _) if flaw.fails_now() => Some(Problem::Bundle(flaw)),
            (None, Serving::Faulty(fault)) => Some(Problem::Served(fault)),
            (flaw, serving) => serving.failure().map(Problem::Served).or(flaw.map(Problem::Bundle)),
        }
    }

    fn fails_now(&self) -> bool {
        match self {
            Problem::Bundle(flaw) => flaw.fails_now(),
            Problem::Served(fault) => fault.assumption.is_none(),
        }
    }

    /// Whether another `caBundle` could end it.
    fn concerns_bundle(&self) -> bool {
        match self {
            Problem::Bundle(_) => true,
            Problem::Served(fault) => fault.defect == Defect::UnknownAuthority,
        }
    }
}

/// A webhook with a problem, and all that have one in its configuration, or in another one for the same reason.
struct Flawed<'a> {
    worst: &'a Webhook,
    problem: Problem,
    all: Vec<&'a Webhook>,
}

fn check(context: &Context) -> Vec<Finding> {
    let (view, webhooks) = (context.view, super::in_focus::webhooks(context));
    let mut by_configuration: BTreeMap<&ObjectRef, Vec<&Webhook>> = BTreeMap::new();
    for webhook in in_use(view, &webhooks.0) {
        by_configuration.entry(&webhook.configuration).or_default().push(webhook);
    }
    let mut findings = Vec::new();
    let mut causes: Vec<Flawed> = Vec::new();
    for (configuration, webhooks) in by_configuration {
        let Some(flawed) = Flawed::among(view, &webhooks) else {
            findings.extend(reported(context, configuration, &webhooks));
            continue;
        };
        match causes.iter_mut().find(|earlier| earlier.has_same_cause(view, &flawed)) {
            Some(earlier) => earlier.all.extend(flawed.all),
            None => causes.push(flawed),
        }
    }
    findings.extend(causes.iter().map(|flawed| report(context, flawed)));
    findings
}

/// A backend that is down is the cause to report; it often injects the bundle itself.
fn in_use<'a>(view: &View, webhooks: &'a [Arc<Webhook>]) -> Vec<&'a Webhook> {
    let mut found: Vec<&Webhook> = webhooks.iter().map(AsRef::as_ref).collect();
    found.retain(|webhook| !webhook.filter.rules.is_empty());
    found.retain(|webhook| webhook.endpoint.as_ref().is_some_and(|endpoint| !health(view, endpoint).is_dead()));
    found
}

/// The backends that `check --probe` makes a handshake with.
pub fn backends_to_probe(view: &View) -> BTreeSet<Endpoint> {
    let mut backends = backends_of_webhooks(view);
    let apis = view.list(&kinds::API_SERVICE, "", Depth::SelectedFields).filter(|object| object.from_server);
    let verified = apis.filter_map(|object| ApiService::of(object)).filter(|api| !api.skips_verification);
    backends.extend(verified.filter_map(|api| api.client.endpoint()));
    let definitions = view.list(&kinds::CRD, "", Depth::SelectedFields).filter(|object| object.from_server);
    backends.extend(definitions.filter_map(|definition| conversion_endpoint(definition)));
    backends.retain(|endpoint| !health(view, endpoint).is_dead());
    backends
}

fn backends_of_webhooks(view: &View) -> BTreeSet<Endpoint> {
    let webhooks = Webhooks::of(view);
    let served = in_use(view, &webhooks.all).into_iter().filter(|webhook| webhook.from_server);
    served.filter_map(|webhook| webhook.endpoint.clone()).collect()
}

/// One sentence for each reason why a serving certificate was not checked.
pub fn unchecked_certificates(view: &View) -> Vec<String> {
    let mut notes = Vec::new();
    for (address, handshake) in &view.snapshot.coverage.handshakes {
        match handshake {
            Handshake::NotMade(reason) => notes.push(format!("Not probed: {address}: {reason}.")),
            // For a webhook that is a finding. Of an API or a conversion, the API server's own calls tell more.
            Handshake::Failed(reason) if backends_of_webhooks(view).iter().all(|it| it.address() != *address) => {
                notes.push(format!("Not checked: the certificate of {address}, which did not answer: {reason}."));
            }
            Handshake::Failed(_) | Handshake::Presented(_) => {}
        }
    }
    let mut secrets: BTreeSet<ObjectRef> = BTreeSet::new();
    for webhook in in_use(view, &Webhooks::of(view).all) {
        if let Serving::Unread(secret) = webhook.serving_certificate(view) {
            secrets.insert(secret);
        }
    }
    if view.is_of_cluster() && !secrets.is_empty() {
        let secrets = listing(secrets, 3);
        notes.push(format!("Not checked: the serving certificates of webhooks, since {secrets} could not be read."));
    }
    notes
}

impl<'a> Flawed<'a> {
    fn among(view: &View, webhooks: &[&'a Webhook]) -> Option<Flawed<'a>> {
        let problems: Vec<(&Webhook, Problem)> =
            webhooks.iter().filter_map(|each| Some((*each, Problem::of(view, each)?))).collect();
        let (worst, problem) =
            problems.iter().rev().max_by_key(|(webhook, problem)| (webhook.fails_closed, problem.fails_now()))?.clone();
        Some(Flawed { worst, problem, all: problems.into_iter().map(|(webhook, _)| webhook).collect() })
    }

    /// A vendor's mutating and validating configurations usually share one backend and one bundle.
    fn has_same_cause(&self, view: &View, other: &Flawed) -> bool {
        let (own, others) = (self.worst, other.worst);
        self.problem == other.problem
            && own.endpoint == others.endpoint
            && own.fails_closed == others.fails_closed
            && own.from_server == others.from_server
            && accepted_rules(view.snapshot, &own.configuration) == accepted_rules(view.snapshot, &others.configuration)
    }
}

fn report(context: &Context, Flawed { worst, problem, all }: &Flawed) -> Finding {
    let (severity, outcome) = match (worst.fails_closed, problem.fails_now() && worst.from_server) {
        (true, true) => (Severity::Error, "so it refuses every request"),
        (true, false) => (Severity::Warning, "and it refuses every request unless that is put right"),
        (false, true) => (Severity::Info, "so requests pass it unchecked"),
        (false, false) => (Severity::Info, "and requests pass it unchecked unless that is put right"),
    };
    let message = match problem {
        Problem::Bundle(flaw) => format!("the caBundle of webhook {} {flaw}, {outcome}", worst.name),
        Problem::Served(fault) => format!("webhook {}: {fault}, {outcome}", worst.name),
    };
    let mut finding = Finding::new(&RULE, &worst.configuration, severity, message);
    finding.is_latent = !problem.fails_now();
    finding.objects = configurations(all);
    let closed: Vec<&Webhook> = all.iter().copied().filter(|webhook| webhook.fails_closed).collect();
    finding.details = closed.iter().map(|each| format!("{} takes {}", each.name, requests_of(&each.filter))).collect();
    let mut assumed = Assumption::of("bundle-stays", "nothing replaces the caBundle in time");
    if let Problem::Served(fault) = problem {
        finding.objects.extend(fault.secret.clone());
        if let Some(assumption) = &fault.assumption {
            assumed = assumption.clone();
        }
    }
    if problem.concerns_bundle() {
        finding.advice.push(ADVICE.into());
        injector::trace(context, &worst.configuration, &mut finding);
    } else {
        finding.advice.push("Issue the certificate again, and restart the backend unless it reloads it.".into());
    }
    if severity == Severity::Warning {
        finding.assume(&assumed);
    } else if severity == Severity::Error {
        finding.affected = held_by_webhooks(context, &closed);
        finding.fixes.push(ignore_failures(context.view, &closed));
    }
    finding
}

fn ignore_failures(view: &View, webhooks: &[&Webhook]) -> Fix {
    let mut plan = Plan::default();
    for configuration in configurations(webhooks).iter().filter_map(|id| view.snapshot.get(id)) {
        let own = webhooks.iter().filter(|webhook| webhook.configuration == configuration.id);
        let changes = own.filter_map(|webhook| webhook.opened(view)).flat_map(|step| step.changes().to_vec());
        plan.steps.push(Step::edit(configuration, changes));
    }
    let summary = "set failurePolicy: Ignore until the certificate is renewed";
    Fix::new(FixKind::IgnoreFailures, Safety::Reversible, summary, plan)
        .noting("requests pass unchecked; run `undo` once the certificate works")
}

/// A certificate that no Secret shows can still be seen in failed calls.
fn reported(context: &Context, configuration: &ObjectRef, webhooks: &[&Webhook]) -> Option<Finding> {
    let (webhook, (witness, error)) = webhooks.iter().filter(|each| each.fails_closed).find_map(|webhook| {
        Some((
            webhook,
            reported_errors::failed_call(context.view, webhook)
                .filter(|(_, error)| reported_errors::is_about_certificates(error))?,
        ))
    })?;
    let message = format!("the API server has been rejecting the certificate of webhook {}", webhook.name);
    let mut finding = Finding::new(&RULE, configuration, Severity::Warning, message);
    finding.objects = vec![configuration.clone()];
    finding.details = reported_errors::details(&witness, &error);
    finding.affected = vec![witness];
    finding.advice = vec![ADVICE.into()];
    injector::trace(context, configuration, &mut finding);
    Some(finding)
}
