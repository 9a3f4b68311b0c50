//! The narrowest exemption: a match condition that lets out one kind of write, for one workload or Service.

use serde_json::json;
use sha2::{Digest, Sha256};

use super::exemption::{self, Narrowing};
use crate::admission::{Operation, User, Webhook};
use crate::backends::Workload;
use crate::model::prose::listing;
use crate::model::{Json, View, kinds};
use crate::plan::{self, Plan};
use crate::rules::{Context, Fix, FixKind, Reach};
use crate::waits::startup::{Interception, LEADER_LEASES, Write, names_test};

/// Older servers drop the field silently.
const FIRST_MINOR_WITH_CONDITIONS: u32 = 28;
const MAX_CONDITIONS: usize = 64;

pub fn by_condition(context: &Context, interception: &Interception) -> Vec<Fix> {
    Vec::from_iter(exempt(context.view, &interception.webhook, &interception.write))
}

pub fn exempt(view: &View, webhook: &Webhook, write: &Write) -> Option<Fix> {
    let entry = webhook.path().get(view.snapshot.get(&webhook.configuration)?.json())?;
    if view.snapshot.server_minor.is_some_and(|minor| minor < FIRST_MINOR_WITH_CONDITIONS)
        || entry.list("matchConditions").len() >= MAX_CONDITIONS
    {
        return None;
    }
    let (tests, exempted) = recognise(view, write)?;
    let expression = format!("!({})", tests.join(" && "));
    let digest: String = Sha256::digest(&expression).iter().take(4).map(|byte| format!("{byte:02x}")).collect();
    let name = format!("extguard.dev/cold-start-{digest}");
    let path = webhook.path().key("matchConditions").item("name", &name);
    let value = json!({"name": name, "expression": expression});
    let narrowing = Narrowing { kind: FixKind::ExemptWrite, reach: Reach::Write, path, value, exempted };
    let mut fix = exemption::in_webhook(view, webhook, narrowing)?;
    fix.proposal.note(who_could_use(write));
    Some(fix)
}

/// Whether the plan leaves every webhook with no more conditions than the server accepts.
pub fn fit(view: &View, plan: &Plan) -> bool {
    let several = plan.steps.iter().filter(|step| step.changes().len() > 1);
    several.filter_map(|step| plan::outcome(view.snapshot, step, view.now)).all(|configuration| {
        let webhooks = configuration.json().list("webhooks");
        webhooks.iter().all(|webhook| webhook.list("matchConditions").len() <= MAX_CONDITIONS)
    })
}

/// `None` where the condition tests for the identity of a component.
fn who_could_use(write: &Write) -> Option<String> {
    let (may, namespace, by) = match write {
        Write::PodCreation(workload) | Write::PodStatus(workload) | Write::PodDeletion(workload) => {
            ("create pods", workload.id.namespace.as_str(), ", by setting the same labels")
        }
        Write::Binding(workload) => ("create pods", workload.id.namespace.as_str(), ", by choosing such a name"),
        Write::PodToken(workload) => ("create pods or tokens", workload.id.namespace.as_str(), ", with that account"),
        Write::Slice(service, _) => ("write Services or EndpointSlices", service.id.namespace.as_str(), ""),
        Write::Lease(_) => ("write Leases", "kube-system", ""),
        Write::NodeSetUp(plugin, _) => ("create pods or tokens", plugin.id.namespace.as_str(), ", with that account"),
        Write::ControllerToken(_)
        | Write::NodeRegistration
        | Write::NodeStatus
        | Write::TaintRemoval
        | Write::BuiltInRole(..) => return None,
    };
    Some(format!("anyone who may {may} in namespace {namespace} can use this exemption{by}"))
}

/// The tests that pick out the write, and what they pick, in words.
///
/// The condition sees every request that the webhook's rules cover, and an error in it refuses that request. So each
/// test is one that cannot fail once those before it hold.
fn recognise(view: &View, write: &Write) -> Option<(Vec<String>, String)> {
    let request = write.request(view);
    let is = |field: &str, value: &str| format!("{field} == {}", quoted(value));
    let by_its_sender = || match write.user(view) {
        User::Named { name, .. } => Some(is("request.userInfo.username", &name)),
        User::Unknown => None,
    };
    let mut tests = vec![
        is("request.resource.resource", &request.resource(view).plural),
        is("request.operation", request.operation.name()),
    ];
    tests.push(match request.subresource {
        "" => "!has(request.subResource)".into(),
        name => format!("has(request.subResource) && {}", is("request.subResource", name)),
    });
    if !request.target.namespace.is_empty() {
        tests.push(format!("has(request.namespace) && {}", is("request.namespace", &request.target.namespace)));
    }
    let object = if request.operation == Operation::Delete { "oldObject" } else { "object" };
    let labelled = |labels: &[(&String, &String)]| -> Vec<String> {
        let map = format!("{object}.metadata.labels");
        let each =
            labels.iter().map(|(key, value)| format!("{0} in {map} && {map}[{0}] == {1}", quoted(key), quoted(value)));
        [format!("has({map})")].into_iter().chain(each).collect()
    };
    let namespace = &request.target.namespace;
    let what = match write {
        Write::PodCreation(workload) | Write::PodStatus(workload) | Write::PodDeletion(workload) => {
            let labels = Some(identifying_labels(workload)).filter(|labels| !labels.is_empty())?;
            tests.extend(labelled(&labels));
            let labels = listing(labels.iter().map(|(key, value)| format!("{key}={value}")), 8);
            let which = match request.operation {
                Operation::Create => "new pods",
                Operation::Update => "the status of pods",
                Operation::Delete => "the deletion of pods",
            };
            format!("{which} labelled {labels} in namespace {namespace}")
        }
        Write::Binding(workload) => {
            tests.push(format!("request.name.matches({})", quoted(&names_test(workload))));
            format!("the binding of pods that are named like those of {}", workload.id)
        }
        Write::PodToken(_) => {
            tests.push(is("request.name", &request.target.name));
            format!("the tokens of {}", request.target)
        }
        Write::ControllerToken(_) => {
            tests.push(is("request.userInfo.username", "system:kube-controller-manager"));
            "the controller manager's own tokens".into()
        }
        Write::Slice(service, _) => {
            tests.extend(labelled(&[(&"kubernetes.io/service-name".into(), &service.id.name.to_string())]));
            format!("the EndpointSlices of {}", service.id)
        }
        Write::Lease(_) => {
            tests.push(format!("request.name in [{}]", LEADER_LEASES.map(quoted).join(", ")));
            "the leader Leases of the controller manager and the scheduler".into()
        }
        // These two stand for several requests each, which one condition must let out.
        Write::BuiltInRole(kind, _) => {
            tests = vec![is("request.resource.group", &kind.group), by_its_sender()?];
            "the API server's own writes of roles and bindings".into()
        }
        Write::NodeSetUp(plugin, _) => {
            tests = vec![is("request.resource.resource", "nodes"), by_its_sender()?];
            format!("the writes to Nodes by the account of {}", plugin.id)
        }
        Write::TaintRemoval => {
            tests.push(by_its_sender()?);
            "the node controller's updates of Nodes".into()
        }
        Write::NodeRegistration | Write::NodeStatus => {
            tests.push("request.userInfo.username.startsWith('system:node:')".into());
            let which = if request.subresource.is_empty() { "registration" } else { "status" };
            format!("the {which} of each {} by its own kubelet", kinds::NODE.kind)
        }
    };
    Some((tests, what))
}

/// The labels by which a workload knows its own pods.
pub fn identifying_labels(workload: &Workload) -> Vec<(&String, &String)> {
    let own = |key: &String| !Workload::generates_label(key) && workload.selects_on.contains(key);
    workload.pod_labels.iter().filter(|(key, _)| own(key)).collect()
}

/// A CEL string literal.
fn quoted(text: &str) -> String {
    let escaped = text.replace('\\', r"\\").replace('\'', r"\'").replace('\n', r"\n").replace('\r', r"\r");
    format!("'{escaped}'")
}
