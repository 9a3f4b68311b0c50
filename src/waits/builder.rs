//! Grows the graph of a scenario: each thing that is waited for is handed to the source that knows what it waits for.
//!
//! The graph grows from its start, so a cluster in which nothing is being deleted costs one pass over its objects.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use jiff::SignedDuration;

use super::deletion::DeletionSource;
use super::draft::Draft;
use super::model::Waits;
use super::scenario::{Inputs, Scenario, Start};
use super::startup::StartupSource;
use super::subject::Subject;
use super::{advice, cluster_api, disruption, installation, maintenance};

/// Tells apart the models of one view. A view that a trial has made has only one focus.
struct Key {
    scenario: Scenario,
    stuck_after: SignedDuration,
    is_focused: bool,
    has_registries: bool,
}

impl Key {
    fn is_answered_by(&self, other: &Key, inputs: &Inputs) -> bool {
        let limits_agree = self.stuck_after == other.stuck_after
            || (self.scenario == Scenario::Now && inputs.has_judged_as(other.stuck_after));
        limits_agree
            && self.has_registries == other.has_registries
            && self.is_focused == other.is_focused
            && self.scenario == other.scenario
    }
}

impl Waits {
    /// The model of a scenario. Unless it starts at given subjects or takes in dry runs, it is built once for each view.
    pub fn of(inputs: &Inputs, scenario: &Scenario, start: Start) -> Rc<Waits> {
        if matches!(start, Start::At(_)) || !inputs.probes.is_empty() {
            return Rc::new(with_advice(inputs, scenario, start));
        }
        let is_focused = matches!(start, Start::Around { .. });
        let has_registries = !inputs.registries.is_empty();
        let key = Key { scenario: scenario.clone(), stuck_after: inputs.stuck_after, is_focused, has_registries };
        let built = inputs.view.shared(RefCell::<Vec<(Key, Rc<Waits>)>>::default);
        if let Some((_, waits)) = built.borrow().iter().find(|(other, _)| key.is_answered_by(other, inputs)) {
            return Rc::clone(waits);
        }
        let waits = Rc::new(with_advice(inputs, scenario, start));
        built.borrow_mut().push((key, Rc::clone(&waits)));
        waits
    }

    /// Of the deletions that are under way, and the hooks that fail.
    pub fn now(inputs: &Inputs) -> Rc<Waits> {
        Waits::of(inputs, &Scenario::Now, Start::Everywhere)
    }
}

/// Advice is a deletion that nobody has begun, so it is tried as one before it is given.
fn with_advice(inputs: &Inputs, scenario: &Scenario, start: Start) -> Waits {
    let mut waits = build(inputs, scenario, start);
    let advised = advice::deletions(&waits);
    let mut if_followed = Waits::default();
    if !advised.is_empty() {
        if_followed = build(inputs, &Scenario::Deleted(advised), Start::Everywhere);
    }
    advice::put_in_words(inputs, &mut waits, &if_followed);
    waits
}

fn build(inputs: &Inputs, scenario: &Scenario, start: Start) -> Waits {
    // A source reads much when it is set up, so that waits until the graph reaches one of its subjects.
    let startup_source = OnceCell::new();
    let startup = || startup_source.get_or_init(|| StartupSource::new(inputs, scenario));
    let deletion_source = OnceCell::new();
    let deletion = || deletion_source.get_or_init(|| DeletionSource::new(inputs, scenario));

    let subjects: Vec<Subject> = match (start, scenario) {
        (_, Scenario::Maintenance(maintenance)) => return disruption::build(inputs, maintenance),
        (Start::At(subjects), _) => subjects.to_vec(),
        (_, Scenario::ColdStart) => startup().subjects(start),
        (_, Scenario::Deleted(_)) => deletion().subjects(),
        (_, Scenario::Now) => [deletion().subjects(), cluster_api::subjects(inputs.view)].concat(),
    };
    let mut draft = Draft::default();
    for subject in subjects {
        let id = draft.add(subject);
        draft.waits.starts.insert(id);
    }
    while let Some((id, subject)) = draft.next() {
        match &subject {
            Subject::Deletion(object) => deletion().expand(&mut draft, &object.id),
            Subject::Topology(object) => cluster_api::expand(inputs.view, &mut draft, id, object),
            Subject::Installation(object) => installation::expand(inputs, scenario, &mut draft, id, object),
            Subject::Maintenance(object, _) => maintenance::expand(inputs, &mut draft, id, object),
            _ => startup().expand(&mut draft, id, &subject),
        }
    }
    if matches!(scenario, Scenario::Deleted(_)) {
        deletion().foresee(&mut draft);
    }
    draft.waits.solved()
}
