//! `owners policy status`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::ours;
use super::probe::{self, Answer};
use crate::cli::session::Session;
use crate::cli::{Exit, terminal};
use crate::model::{Json, Object, kinds};
use crate::ownership::policy::{self, Mode, Policy};
use crate::plan::patch::holds;
use crate::render::owners::{self, Policies, PolicyStatus};
use crate::render::{Format, document, names};
use crate::source::Scope;

/// A policy that was applied a moment ago is not loaded yet.
const SETTLING: Duration = Duration::from_secs(3);

pub async fn status(session: &Session, format: Format) -> Result<Exit> {
    let mut snapshot = session.read(Scope::AsNeeded).await?;
    let found: Vec<Arc<Object>> =
        session.analyse(&mut snapshot, |view| ours(view).map(|all| all.into_iter().cloned().collect())).await?;
    let mut policies = Vec::new();
    for object in found.iter().filter(|object| object.id.is(&kinds::POLICY)) {
        let binding = found.iter().find(|each| each.id.is(&kinds::POLICY_BINDING) && each.id.name == object.id.name);
        policies.push(examine(session, object, binding.map(|binding| Mode::of(binding))).await);
    }
    let exit = match session.cluster() {
        _ if policies.is_empty() || policies.iter().any(|policy| policy.enforced == Some(false)) => Exit::Failed,
        Some(_) if policies.iter().any(|policy| policy.enforced.is_none()) => Exit::Gaps,
        _ => Exit::Done,
    };
    if policies.is_empty() {
        terminal::note(
            "The single-owner policy is not installed. To install it: kubectl extguard owners policy install",
        );
    }
    terminal::print(&match format {
        Format::Json | Format::Yaml => document(format, "OwnershipPolicyList", &Policies { policies })?,
        Format::Name => names(policies.iter().map(|it| kinds::POLICY.object("", &it.name))),
        _ if policies.is_empty() => String::new(),
        Format::Table | Format::Wide => owners::policies(&policies),
    })?;
    Ok(exit)
}

async fn examine(session: &Session, object: &Object, mode: Option<Mode>) -> PolicyStatus {
    let name = object.id.name.to_string();
    let label = object.annotation(policy::GUARDED).unwrap_or_default().to_owned();
    let kind_label = object.annotation(policy::GUARDED_KIND);
    let own = Policy::for_label(&session.packs.ownership, &label, kind_label).ok();
    let spec = own.and_then(|own| own.manifests(Mode::Deny).into_iter().next());
    let is_ours = spec.is_some_and(|own| holds(Some(own.at("spec")), Some(object.json().at("spec"))));
    let (enforced, note) = match (mode, session.connection().map(crate::apply::Api)) {
        (None, _) => (Some(false), "it has no binding; install it again".into()),
        _ if !is_ours => (None, "it differs from what this version installs; install it again".into()),
        (_, None) => (None, "only a live cluster can be probed".into()),
        (Some(mode), Some(api)) => {
            match probe::wait(api, (&name, &label), SETTLING, |answer| answer.shows(&name, mode, "")).await {
                Ok(()) => (Some(true), String::new()),
                Err(error) => (error.is::<Answer>().then_some(false), format!("{error:#}")),
            }
        }
    };
    PolicyStatus { name, label, mode, enforced, note }
}
