//! The part of `webhook-unavailable` that looks ahead: a backend that is not down, and is likely to be of no use.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::shared::{configurations, held_by_webhooks};
use crate::admission::Webhook;
use crate::backends::{Endpoint, is_headless, service_health};
use crate::graph::{Clause, NodeId};
use crate::model::prose::listing;
use crate::model::{Assumption, ObjectRef, kinds};
use crate::rules::{Context, Finding, Rule, Severity};
use crate::waits::BlockReason;

/// `webhooks` are those of one backend.
pub fn check(rule: &Rule, context: &Context, endpoint: &Endpoint, webhooks: &[&Webhook]) -> Option<Finding> {
    let (view, start) = (context.view, context.cold_start());
    let closed: Vec<&Webhook> = webhooks.iter().copied().filter(|webhook| webhook.fails_closed).collect();
    let (node, names) = (start.webhook(closed.first()?)?, listing(closed.iter().map(|each| &each.name), 2));
    let (message, assumption, lacking) = if is_headless(view, endpoint) {
        let message = format!("{endpoint} is headless, so the API server may be unable to call webhook {names}");
        let routing = "the API server runs without --enable-aggregator-routing, as by default";
        (message, Assumption::of("default-routing", routing), None)
    } else if !view.is_of_cluster() {
        // In files, what is missing is mostly made by something else.
        return None;
    } else {
        let lacks = held_by_a_lack(context);
        let (object, reason) = lacks.0.get(&node)?;
        let message =
            format!("webhook {names} would not be back once its pods are lost, because of {object}: {reason}");
        (message, Assumption::of("lack-remains", "nothing puts that right before then"), Some(object.clone()))
    };
    let mut finding = Finding::new(rule, format!("{endpoint} {}", endpoint.port()), Severity::Warning, message);
    let backend: BTreeSet<_> = endpoint.service(view).into_iter().chain(lacking.clone()).collect();
    finding.objects = configurations(&closed).into_iter().chain(backend).collect();
    finding.affected = held_by_webhooks(context, &closed);
    finding.is_latent = lacking.is_some();
    finding.assume(&assumption);
    Some(finding)
}

/// For each node that a lack holds, the object that has the lack, and what that is.
struct HeldByLack(BTreeMap<NodeId, (ObjectRef, Clause)>);

fn held_by_a_lack(context: &Context) -> Rc<HeldByLack> {
    let start = context.cold_start();
    context.view.shared(|| {
        let mut held: BTreeMap<NodeId, (ObjectRef, Clause)> = BTreeMap::new();
        for cause in start.causes.iter().filter(|cause| cause.trouble == BlockReason::Lacking && cause.is_certain()) {
            let object = &cause.held.object;
            // A backend that is down now has a finding of its own, with all that waits for it.
            if object.is(&kinds::SERVICE) && service_health(context.view, object, None).is_dead() {
                continue;
            }
            let Some(node) = start.graph.find(&cause.held) else { continue };
            for victim in start.solution.victims(&start.graph, node) {
                held.insert(victim, (object.clone(), cause.reason.clause.clone()));
            }
        }
        HeldByLack(held)
    })
}
