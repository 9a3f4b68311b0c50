//! Chooses the question that a `why` means, and the scenario that answers it.

use std::sync::Arc;

use super::cause::BlockReason;
use super::explain::summarise;
use super::explanation::{Explanation, Question, Verdict};
use super::model::Waits;
use super::scenario::{Inputs, Scenario, Start};
use super::subject::Subject;
use super::{deletion, installation, maintenance, quotes, startup};
use crate::admission::Webhook;
use crate::model::{Depth, Need, Needs, Object, ObjectRef, Snapshot, View, kinds};

/// Each costs a read of the object, and of its namespace's Events.
const MAX_QUOTED: usize = 5;

/// Why the object does not go, why it does not work, or else what its deletion would wait for.
pub fn explain<'a>(inputs: &Inputs<'a>, object: &'a Arc<Object>) -> Explanation {
    explain_as(inputs, &object.id, &[object], None)
}

/// The same for several objects under one `name`, such as a release. `question` forces one; [`Question::Deletion`]
/// stands for the what-if too.
pub fn explain_as<'a>(
    inputs: &Inputs<'a>,
    name: &ObjectRef,
    objects: &[&'a Arc<Object>],
    question: Option<Question>,
) -> Explanation {
    let terminating: Vec<&Arc<Object>> = objects.iter().copied().filter(|object| object.deleted.is_some()).collect();
    let mut subjects: Vec<Subject> = Vec::new();
    for &object in objects {
        subjects.push(subject_of(inputs, object));
        subjects.extend(maintenance::goal_of(&object.id).map(|goal| Subject::Maintenance(Arc::clone(object), goal)));
    }
    match question {
        Some(Question::Start) => of_start(inputs, name, &subjects),
        Some(Question::Deletion | Question::IfDeleted) => of_deletion(inputs, name, objects),
        None if !terminating.is_empty() => of_deletion(inputs, name, &terminating),
        None => {
            let start = of_start(inputs, name, &subjects);
            if start.causes.is_empty() { of_deletion(inputs, name, objects) } else { start }
        }
    }
}

fn subject_of(inputs: &Inputs, object: &Arc<Object>) -> Subject {
    installation::subject_of(inputs, object).unwrap_or_else(|| startup::subject_of(inputs.view, object))
}

/// Why these webhooks do not answer. `None` if there are none.
pub fn explain_webhooks(inputs: &Inputs, webhooks: &[Arc<Webhook>]) -> Option<Explanation> {
    let subjects: Vec<Subject> = webhooks.iter().cloned().map(Subject::Webhook).collect();
    let mut explanation = of_start(inputs, &webhooks.first()?.configuration, &subjects);
    // No object shows whether a backend outside the cluster answers.
    let mut endpoints = webhooks.iter().filter_map(|webhook| webhook.endpoint.as_ref());
    if explanation.verdict == Verdict::Free && endpoints.any(|endpoint| endpoint.service(inputs.view).is_none()) {
        explanation.verdict = Verdict::Unknown;
    }
    Some(explanation)
}

fn of_start(inputs: &Inputs, name: &ObjectRef, subjects: &[Subject]) -> Explanation {
    let mut explanation = ask(inputs, name, Question::Start, &Scenario::Now, Start::At(subjects));
    let down = explanation.causes.iter_mut().filter(|root| root.trouble == Some(BlockReason::Down));
    let mut quoted: Vec<ObjectRef> = Vec::new();
    for root in down.take(MAX_QUOTED) {
        root.evidence.extend(root.holds.iter().flat_map(|id| quotes::of(inputs.view, id)));
        quoted.extend(root.holds.iter().cloned());
    }
    // The object's own words bear the model out, or show that there is more to it.
    if let Some(first) = explanation.causes.first_mut().filter(|_| !quoted.contains(name)) {
        first.evidence.extend(quotes::of(inputs.view, name));
    }
    explanation
}

fn of_deletion<'a>(inputs: &Inputs<'a>, name: &ObjectRef, objects: &[&'a Arc<Object>]) -> Explanation {
    let stored: Vec<&Arc<Object>> =
        objects.iter().map(|object| deletion::stored(inputs.view, inputs.packs, object)).collect();
    let has_begun = !stored.is_empty() && stored.iter().all(|object| object.deleted.is_some());
    let question = if has_begun { Question::Deletion } else { Question::IfDeleted };
    // One object may be a view of another, which is the one that really goes.
    let name = match (objects, stored.as_slice()) {
        ([asked], [real]) if asked.id == *name => &real.id,
        _ => name,
    };
    let scenario = Scenario::Deleted(stored.iter().map(|object| object.id.clone()).collect());
    let mut explanation = ask(inputs, name, question, &scenario, Start::Everywhere);
    // Any kind that could not be read may have objects in a namespace.
    let may_hold_more = stored.iter().any(|object| object.id.is(&kinds::NAMESPACE));
    if explanation.verdict == Verdict::Free && may_hold_more && !inputs.view.snapshot.coverage.gaps.is_empty() {
        explanation.verdict = Verdict::Unknown;
    }
    if let ([only], Question::IfDeleted) = (stored.as_slice(), question) {
        explanation.dependents = deletion::dependents(inputs.view, inputs.packs, &only.id);
    }
    explanation
}

/// The model is built on a view of its own, whose needs then show what this one answer would have liked to read.
fn ask(inputs: &Inputs, name: &ObjectRef, question: Question, scenario: &Scenario, start: Start) -> Explanation {
    let snapshot = inputs.view.snapshot;
    let view = View::new(snapshot, inputs.view.now);
    let own = Inputs { view: &view, ..*inputs };
    let mut explanation = summarise(&Waits::of(&own, scenario, start), name, question);
    inputs.view.adopt_optional_needs(&view);
    let needs: Needs = view.into_needs();
    let has_gaps = !snapshot.coverage.gaps.is_empty();
    if explanation.verdict == Verdict::Free && has_gaps && needs.iter().any(|need| is_in_a_gap(snapshot, need)) {
        explanation.verdict = Verdict::Unknown;
    }
    for need in needs {
        inputs.view.need(need);
    }
    explanation
}

fn is_in_a_gap(snapshot: &Snapshot, need: &Need) -> bool {
    match need {
        Need::List { kind, namespace, .. } => !snapshot.covers(kind, namespace),
        Need::Object { id, depth } => match snapshot.get(id) {
            Some(object) => object.body.is_none() && *depth > Depth::Metadata,
            None => !snapshot.covers(&id.group_kind(), &id.namespace),
        },
    }
}
