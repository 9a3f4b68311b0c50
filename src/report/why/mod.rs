//! The answer to a `why`: the model's explanation, the findings that bear on it, and what to do next.

mod pasted;

use std::sync::Arc;

use serde::Serialize;

pub use pasted::{RECOGNISED, target as target_of_error};

use crate::admission::{Webhook, Webhooks};
use crate::engine;
use crate::kinds::maker;
use crate::model::prose::listing;
use crate::model::{Depth, GroupKind, Object, ObjectRef, Presence, View};
use crate::ownership::{Owner, Records};
use crate::rules::{Context, Finding, Severity};
use crate::waits::installation::locked_releases;
use crate::waits::{self, Explanation, Inputs, Probes, Question, Root, Verdict};

/// For how many findings a `why` tries fixes, and how many objects it offers to go on with.
const MAX_OF_A_KIND: usize = 3;

/// What a `why` is about.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Object(ObjectRef),
    /// An object that an error message names. The question is what is wrong with it, even if it is gone.
    Blamed(ObjectRef),
    /// The beginning of a finding's id.
    Finding(String),
    /// The name of one webhook, or of a configuration.
    Webhook(String),
    /// What an installer has installed under one name, as in `helm/shop/web`.
    Release {
        installer: String,
        namespace: String,
        name: String,
    },
    /// The release whose last operation has not ended: the one in this namespace, or else the only one.
    PendingRelease {
        namespace: String,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum Unanswerable {
    #[error("{0} does not exist")]
    Absent(ObjectRef),
    #[error("{0} could not be read")]
    Unreadable(ObjectRef),
    #[error("{0} is not in the files")]
    NotInFiles(ObjectRef),
    #[error("no finding has the id {0}; name an object as TYPE/NAME, or see `kubectl extguard check`")]
    NoFinding(String),
    #[error("several findings begin with {0}: {1}")]
    SeveralFindings(String, String),
    #[error("there is no webhook {0:?}; `kubectl extguard webhooks list` shows them all")]
    NoWebhook(String),
    #[error("no record of {0} was found")]
    NoRelease(ObjectRef),
    #[error("no release is seen to be pending now; the operation may have ended since")]
    NoPendingRelease,
    #[error("several releases are pending; ask about one of {0}")]
    SeveralPendingReleases(String),
}

#[derive(Clone, Debug, Serialize)]
pub struct Answer {
    #[serde(flatten)]
    pub explanation: Explanation,
    /// Those that the object causes or suffers from.
    pub findings: Vec<Mention>,
    /// The one finding that is the whole answer, if the question was about it.
    #[serde(skip)]
    pub finding: Option<Finding>,
    #[serde(skip)]
    fixable: Vec<NextStep>,
    /// Whether the user is taken to mean the deletion, rather than to have asked about something that is in trouble.
    #[serde(skip)]
    pub means_deletion: bool,
    /// The webhook that was asked about, if the question is not about its whole configuration.
    #[serde(skip)]
    webhook: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Mention {
    pub id: String,
    pub rule: &'static str,
    pub severity: Severity,
    pub message: String,
}

/// A command that is worth running after a `why`.
#[derive(Clone, Debug, PartialEq)]
pub enum NextStep {
    Fix {
        id: String,
        rule: &'static str,
        fixes: usize,
    },
    /// Ask about this object of another cluster.
    Why(ObjectRef),
    /// Ask again, with the context of the cluster that has this role.
    FollowTrail {
        role: String,
    },
    /// Preview a teardown, which includes the dependents or not.
    Delete {
        include_dependents: bool,
    },
}

/// `question` forces one; [`Question::Deletion`] stands for the what-if too.
pub fn answer(
    context: &Context,
    target: &Target,
    question: Option<Question>,
    probes: &Probes,
) -> Result<Answer, Unanswerable> {
    let inputs = Inputs { probes, ..context.inputs() };
    let view = context.view;
    let (explanation, objects): (Explanation, Vec<ObjectRef>) = match target {
        Target::PendingRelease { namespace } => {
            return answer(context, &pending_release(context, namespace)?, question, probes);
        }
        Target::Finding(prefix) => return about_finding(context, prefix),
        Target::Object(id) => {
            let object = find(view, id)?;
            (waits::explain_as(&inputs, &object.id, &[object], question), with_maker(view, object))
        }
        Target::Blamed(id) => {
            let findings = engine::findings(context);
            if let Some(finding) = findings.iter().find(|finding| finding.objects.contains(id)) {
                return about_finding(context, &finding.fingerprint);
            }
            let object = find(view, id)?;
            let question = if object.deleted.is_some() { Question::Deletion } else { Question::Start };
            (waits::explain_as(&inputs, id, &[object], Some(question)), vec![id.clone()])
        }
        Target::Webhook(name) => {
            let webhooks = webhooks_named(view, name);
            let explanation =
                waits::explain_webhooks(&inputs, &webhooks).ok_or(Unanswerable::NoWebhook(name.clone()))?;
            let webhook = webhooks.iter().any(|each| each.name == name.as_str()).then(|| name.clone());
            return Ok(Answer { webhook, ..Answer::of(context, explanation, &objects_of(view, &webhooks), question) });
        }
        Target::Release { installer, namespace, name } => {
            let id = GroupKind::new("", installer).object(namespace, name);
            let mut objects = installed(context, &id).ok_or(Unanswerable::NoRelease(id.clone()))?;
            if question != Some(Question::Deletion) {
                objects.extend(pending_record(context, &id));
            }
            let explanation = waits::explain_as(&inputs, &id, &objects, question);
            (explanation, objects.iter().map(|object| object.id.clone()).collect())
        }
    };
    Ok(Answer::of(context, explanation, &objects, question))
}

fn find<'a>(view: &View<'a>, id: &ObjectRef) -> Result<&'a Arc<Object>, Unanswerable> {
    match view.find(id, Depth::SelectedFields) {
        Presence::Found(object) => Ok(object),
        Presence::Absent => Err(Unanswerable::Absent(id.clone())),
        Presence::Unknown if view.is_of_cluster() => Err(Unanswerable::Unreadable(id.clone())),
        Presence::Unknown => Err(Unanswerable::NotInFiles(id.clone())),
    }
}

/// Findings name workloads, so a pod or ReplicaSet suffers from those of the workload that makes it.
fn with_maker<'a>(view: &View<'a>, object: &'a Arc<Object>) -> Vec<ObjectRef> {
    vec![object.id.clone(), maker(view, object).id.clone()]
}

fn webhooks_named(view: &View, name: &str) -> Vec<Arc<Webhook>> {
    let all = &Webhooks::of(view).called;
    let by_own_name: Vec<Arc<Webhook>> = all.iter().filter(|webhook| webhook.name == name).cloned().collect();
    if !by_own_name.is_empty() {
        return by_own_name;
    }
    all.iter().filter(|webhook| webhook.configuration.name == name).cloned().collect()
}

/// What findings name when they are about these webhooks. A configuration may hold others, with other backends.
fn objects_of(view: &View, webhooks: &[Arc<Webhook>]) -> Vec<ObjectRef> {
    let all = Webhooks::of(view);
    let mut objects: Vec<ObjectRef> = Vec::new();
    for webhook in webhooks {
        objects.extend(webhook.endpoint.as_ref().and_then(|endpoint| endpoint.service(view)));
        let mut siblings = all.all.iter().filter(|other| other.configuration == webhook.configuration);
        if siblings.all(|sibling| webhooks.iter().any(|asked| asked.endpoint == sibling.endpoint)) {
            objects.push(webhook.configuration.clone());
        }
    }
    objects
}

/// The objects that exist of those that the release lists. `None` if there is no such release.
fn installed<'a>(context: &Context<'a>, release: &ObjectRef) -> Option<Vec<&'a Arc<Object>>> {
    let records = Records::read(context.view, &context.packs.ownership);
    let owner = records.owners().find(|owner| is_meant_by(release, owner))?;
    let listed = records.of(&owner).flat_map(|entry| entry.inventory.objects());
    Some(listed.filter_map(|id| context.view.find(id, Depth::Metadata).found()).collect())
}

fn pending_release(context: &Context, namespace: &str) -> Result<Target, Unanswerable> {
    let releases = locked_releases(&context.inputs());
    let mut owners: Vec<&Owner> = releases.iter().map(|release| &release.owner).collect();
    if owners.iter().any(|owner| owner.namespace == namespace) {
        owners.retain(|owner| owner.namespace == namespace);
    }
    match owners.as_slice() {
        [] => Err(Unanswerable::NoPendingRelease),
        [only] => Ok(Target::Release {
            installer: only.installer.name.clone(),
            namespace: only.namespace.to_string(),
            name: only.name.to_string(),
        }),
        several => Err(Unanswerable::SeveralPendingReleases(listing(several.iter().map(|it| it.handle()), 5))),
    }
}

/// The record of an operation on the release that has not ended.
fn pending_record<'a>(context: &Context<'a>, release: &ObjectRef) -> Option<&'a Arc<Object>> {
    let releases = locked_releases(&context.inputs());
    let locked = releases.iter().find(|each| is_meant_by(release, &each.owner))?;
    context.view.snapshot.get(&locked.record.id)
}

fn is_meant_by(release: &ObjectRef, owner: &Owner) -> bool {
    owner.installer.is_called(&release.kind) && owner.name == release.name && owner.namespace == release.namespace
}

fn about_finding(context: &Context, prefix: &str) -> Result<Answer, Unanswerable> {
    let is_meant = |finding: &Finding| finding.fingerprint.starts_with(prefix);
    let mut meant: Vec<Finding> = engine::check_where(context, MAX_OF_A_KIND, is_meant);
    meant.retain(is_meant);
    if meant.len() > 1 {
        let ids = listing(meant.iter().map(|finding| &finding.id), 5);
        return Err(Unanswerable::SeveralFindings(prefix.to_owned(), ids));
    }
    let not_found = || Unanswerable::NoFinding(prefix.to_owned());
    let finding: Finding = meant.pop().ok_or_else(not_found)?;
    let object: ObjectRef = finding.objects.first().or(finding.affected.first()).ok_or_else(not_found)?.clone();
    let is_terminating = context.view.snapshot.get(&object).is_some_and(|object| object.deleted.is_some());
    let verdict = match finding.severity {
        Severity::Error => Verdict::Stuck,
        Severity::Warning => Verdict::Unknown,
        Severity::Info => Verdict::Waiting,
    };
    let question = if is_terminating { Question::Deletion } else { Question::Start };
    let mut explanation = Explanation::new(object, question, verdict);
    explanation.chain.clone_from(&finding.chain);
    explanation.root_causes.clone_from(&finding.objects);
    Ok(Answer {
        explanation,
        findings: vec![Mention::of(&finding)],
        fixable: NextStep::fix(&finding).into_iter().collect(),
        finding: Some(finding),
        means_deletion: false,
        webhook: None,
    })
}

impl Answer {
    /// What it is about, as the user named it.
    pub fn subject(&self) -> String {
        match &self.webhook {
            Some(name) => format!("webhook {name}"),
            None => self.explanation.object.to_string(),
        }
    }

    /// For a deletion that a command has begun, and that has stuck.
    pub fn of_stuck(context: &Context, explanation: Explanation) -> Answer {
        let objects = [explanation.object.clone()];
        Answer::of(context, explanation, &objects, Some(Question::Deletion))
    }

    fn of(context: &Context, explanation: Explanation, objects: &[ObjectRef], forced: Option<Question>) -> Answer {
        let is_about_object =
            |finding: &Finding| finding.objects.iter().chain(&finding.affected).any(|id| objects.contains(id));
        let is_about_cause =
            |finding: &Finding| finding.objects.iter().any(|id| explanation.root_causes.binary_search(id).is_ok());
        let is_relevant = |finding: &Finding| is_about_object(finding) || is_about_cause(finding);
        let mut findings: Vec<Finding> = engine::check_where(context, MAX_OF_A_KIND, is_relevant);
        findings.retain(is_relevant);
        let is_in_trouble = findings.iter().any(|each| each.severity > Severity::Info && is_about_object(each));
        Answer {
            findings: findings.iter().map(Mention::of).collect(),
            finding: None,
            fixable: findings.iter().filter_map(NextStep::fix).collect(),
            webhook: None,
            means_deletion: forced.is_some() || !is_in_trouble,
            explanation,
        }
    }

    pub fn next_steps(&self) -> Vec<NextStep> {
        let explanation = &self.explanation;
        let mut steps: Vec<NextStep> = self.fixable.clone();
        let held = explanation.causes.iter().filter(|root| root.decisive).filter_map(|root| root.holds.first());
        steps.extend(held.filter(|id| id.cluster.is_some()).take(MAX_OF_A_KIND).cloned().map(NextStep::Why));
        if let Some((_, role)) = explanation.trails.first() {
            steps.push(NextStep::FollowTrail { role: role.clone() });
        }
        let needs_order = !explanation.dependents.is_empty() || explanation.causes.iter().any(Root::is_cured_by_order);
        if self.means_deletion && explanation.question == Question::IfDeleted && needs_order {
            let include_dependents = explanation.dependents.iter().any(|dependent| dependent.reason.is_certain());
            steps.push(NextStep::Delete { include_dependents });
        }
        steps
    }
}

impl Mention {
    fn of(finding: &Finding) -> Mention {
        Mention {
            id: finding.id.clone(),
            rule: finding.rule,
            severity: finding.severity,
            message: finding.message.clone(),
        }
    }
}

impl NextStep {
    fn fix(finding: &Finding) -> Option<NextStep> {
        if finding.fixes.is_empty() {
            return None;
        }
        Some(NextStep::Fix { id: finding.id.clone(), rule: finding.rule, fixes: finding.fixes.len() })
    }
}
