//! The webhooks whose findings a trial can have changed.

use std::rc::Rc;
use std::sync::Arc;

use crate::admission::{Webhook, Webhooks};
use crate::backends::Endpoint;
use crate::model::{FastSet, ObjectRef};
use crate::rules::{Context, Focus};

pub struct InFocus(pub Vec<Arc<Webhook>>);

/// Outside a trial, all of them.
pub fn webhooks(context: &Context) -> Rc<InFocus> {
    context.view.shared(|| {
        let all = &Webhooks::of(context.view).all;
        match context.focus {
            Some(focus) if !focus.widens_admission => InFocus(with_relatives(all, touched(context, focus, all))),
            _ => InFocus(all.clone()),
        }
    })
}

/// The configurations that the plan writes, whose backends lie near what it writes, or that those wait for.
fn touched<'a>(context: &Context, focus: &Focus, all: &'a [Arc<Webhook>]) -> FastSet<&'a ObjectRef> {
    let start = context.cold_start();
    let in_graph: FastSet<&ObjectRef> = start.graph.ids().map(|id| &start.graph.node(id).object).collect();
    let mut touched = FastSet::default();
    for webhook in all {
        let is_near = match &webhook.endpoint {
            Some(Endpoint::Service { service, .. }) => focus.homes.contains(&service.namespace),
            Some(url) => url.service(context.view).is_some_and(|service| focus.homes.contains(&service.namespace)),
            None => false,
        };
        if is_near || in_graph.contains(&webhook.configuration) || focus.objects.contains(&webhook.configuration) {
            touched.insert(&webhook.configuration);
        }
    }
    touched
}

/// Findings join the webhooks of one backend, and those of one configuration. Part of such a group would make a
/// finding with another id, which would look new.
fn with_relatives<'a>(all: &'a [Arc<Webhook>], mut configurations: FastSet<&'a ObjectRef>) -> Vec<Arc<Webhook>> {
    loop {
        let members: Vec<&Arc<Webhook>> =
            all.iter().filter(|webhook| configurations.contains(&webhook.configuration)).collect();
        let backends: FastSet<&Endpoint> = members.iter().filter_map(|webhook| webhook.endpoint.as_ref()).collect();
        let before = configurations.len();
        for webhook in all {
            if webhook.endpoint.as_ref().is_some_and(|endpoint| backends.contains(endpoint)) {
                configurations.insert(&webhook.configuration);
            }
        }
        if configurations.len() == before {
            return members.into_iter().cloned().collect();
        }
    }
}
