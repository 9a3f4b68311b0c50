//! The deletion guard: a validating webhook that refuses, or warns of, a DELETE that others must come before.
//!
//! Whatever it does not know, cannot confirm or does not finish in time, it lets pass.

mod certificate;
mod registration;
mod verdict;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use http::{Request, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use kube::api::DynamicObject;
use kube::core::admission::{AdmissionRequest, AdmissionResponse, AdmissionReview, Operation};
use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::timeout;

pub use registration::{GuardUrl, PORT, configuration};

use super::reader::Reader;
use super::server::{self, Address, Reply, plain, reply};
use super::status::Status;

use crate::model::prose::kubectl;
use crate::model::{Depth, GroupKind, Object, ObjectRef, Resource, Snapshot, View};
use crate::packs::Packs;
use crate::render::printable;
use crate::waits::deletion::{self, Obstacles, Purpose, Requester};
use registration::Registrar;
use verdict::confirmed_obstacles;

/// With the value `true`, this annotation lets the object's deletion pass.
const OVERRIDE: &str = "extguard.dev/allow-deletion";
/// They finish deletions that were accepted long ago. The last is both, where controllers have no accounts of their own.
const EXEMPT_USERS: [&str; 4] = [
    "system:serviceaccount:kube-system:generic-garbage-collector",
    "system:serviceaccount:kube-system:namespace-controller",
    "system:apiserver",
    "system:kube-controller-manager",
];
const TIMEOUT_SECONDS: u64 = 5;
/// Leaves time to say that the check was not made.
const PATIENCE: Duration = Duration::from_secs(TIMEOUT_SECONDS - 1);
/// Twice the largest object that an API server takes.
const LARGEST_REVIEW: usize = 6 << 20;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Mode {
    /// Let the deletion pass, with a warning
    Warn,
    /// Refuse it
    Deny,
}

pub struct Settings {
    pub mode: Mode,
    pub listen: Address,
    /// Where the API server reaches the guard, if not through its Service.
    pub url: Option<GuardUrl>,
    pub certificate_lifetime: Duration,
}

struct Guard {
    mode: Mode,
    namespace: String,
    reader: Arc<Reader>,
    status: Arc<Status>,
}

pub async fn start(
    settings: Settings,
    namespace: &str,
    reader: &Arc<Reader>,
    status: &Arc<Status>,
    tasks: &mut JoinSet<()>,
) -> Result<()> {
    let listener = settings.listen.bind().await?;
    tracing::info!(address = %listener.local_addr()?, mode = ?settings.mode, "the guard listens");
    let registrar = Registrar::new(reader.cluster.clone(), Arc::clone(status), namespace, &settings)?;
    let (reader, status) = (Arc::clone(reader), Arc::clone(status));
    let guard = Arc::new(Guard { mode: settings.mode, namespace: namespace.to_owned(), reader, status });
    tasks.spawn(server::serve(listener, Some(registrar.tls()), move |request| Arc::clone(&guard).answer(request)));
    tasks.spawn(registrar.run());
    Ok(())
}

/// The ordered kinds that the operator may read. A review holds the whole object, so that Secrets are among them only
/// where reading those was chosen.
pub fn resources(snapshot: &Snapshot, packs: &Packs) -> Vec<Resource> {
    let ordered = deletion::ordered_kinds(&View::new(snapshot, jiff::Timestamp::now()), packs);
    ordered
        .iter()
        .filter(|kind| snapshot.covers(kind, ""))
        .filter_map(|kind| snapshot.catalog.get(kind))
        .cloned()
        .collect()
}

impl Guard {
    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Reply {
        let body = timeout(PATIENCE, Limited::new(request.into_body(), LARGEST_REVIEW).collect()).await;
        let body = body.ok().and_then(Result::ok).map(|body| body.to_bytes()).unwrap_or_default();
        let review = serde_json::from_slice::<AdmissionReview<DynamicObject>>(&body).ok();
        // An error status counts as a failed call, which the API server ignores.
        let Some(request) = review.and_then(|review| review.try_into().ok()) else {
            return plain(StatusCode::BAD_REQUEST, "expected an AdmissionReview");
        };
        reply(StatusCode::OK, "application/json", json!(self.judge(&request).await.into_review()).to_string())
    }

    async fn judge(&self, request: &AdmissionRequest<DynamicObject>) -> AdmissionResponse {
        let mut response = AdmissionResponse::from(request);
        let (Some(object), Some(report)) = (self.subject(request), self.status.report()) else { return response };
        let id = object.id.clone();
        let is_controller = user(request).starts_with("system:serviceaccount:");
        let requester = if is_controller { Requester::Controller } else { Requester::Person };
        let purpose = Purpose::Admit { requester, guarded: &report.guarded };
        let decision = match timeout(PATIENCE, confirmed_obstacles(&self.reader, &object, purpose)).await {
            Err(_) => {
                response.warnings = Some(vec![printable(format!("extguard could not check in time what needs {id}"))]);
                "unchecked"
            }
            Ok(None) => "allowed",
            Ok(Some(obstacles)) if self.mode == Mode::Warn => {
                response.warnings = Some(explain(&id, &obstacles));
                "warned"
            }
            Ok(Some(obstacles)) => {
                let anyway = printable(kubectl("annotate", &id, &[&format!("{OVERRIDE}=true")]));
                response = response
                    .deny(format!("{}\nTo let it pass as it is: {anyway}", explain(&id, &obstacles).join("\n")));
                response.result.code = StatusCode::FORBIDDEN.as_u16();
                response.result.reason = "Forbidden".into();
                "denied"
            }
        };
        if !request.dry_run {
            self.status.decisions.get_or_create(&[("decision", decision)]).inc();
            if decision != "allowed" {
                tracing::info!(decision, object = %id, user = user(request), "deletion judged");
            }
        }
        response
    }

    /// The object, unless its deletion is exempt. The webhook configuration says much the same, but can be edited.
    fn subject(&self, request: &AdmissionRequest<DynamicObject>) -> Option<Object> {
        let old = request.old_object.as_ref().filter(|_| request.operation == Operation::Delete)?;
        let kind = GroupKind::new(&request.kind.group, &request.kind.kind);
        let json = serde_json::to_string(old).ok()?;
        let object = self.reader.intake.served(&json, &kind, &request.kind.version, Depth::SelectedFields).ok()?;
        let is_exempt = EXEMPT_USERS.contains(&user(request))
            || *object.id.home() == self.namespace.as_str()
            || object.deleted.is_some()
            || object.annotation(OVERRIDE) == Some("true");
        (!is_exempt).then_some(object)
    }
}

fn user(request: &AdmissionRequest<DynamicObject>) -> &str {
    request.user_info.username.as_deref().unwrap_or_default()
}

/// Lines that stand alone, since each becomes a warning.
fn explain(id: &ObjectRef, obstacles: &Obstacles) -> Vec<String> {
    let named = obstacles.dependents.iter().map(|each| format!("{} {}", each.object, each.reason));
    let more = (obstacles.more > 0).then(|| format!("{} more may have to go before {id}", obstacles.more));
    let command = format!("To delete them in order: {}", kubectl("extguard delete", id, &["--include-dependents"]));
    named.chain(more).chain([command]).map(printable).collect()
}
