//! One dead Service can be behind webhooks, aggregated APIs and conversions at once. Each has a rule of its own, and
//! the reader has one thing to mend.

use std::collections::{BTreeSet, HashMap};

use crate::model::ObjectRef;
use crate::rules::Finding;

/// Makes the later findings about one dead Service symptoms of the first, which is the gravest. Each keeps its id.
pub fn fold(findings: Vec<Finding>) -> Vec<Finding> {
    let mut folded: Vec<Finding> = Vec::new();
    let mut positions: HashMap<ObjectRef, usize> = HashMap::new();
    for finding in findings {
        let service = finding.dead_service.clone();
        let position = service.map(|service| *positions.entry(service).or_insert(folded.len()));
        match position.and_then(|position| folded.get_mut(position)) {
            Some(first) => {
                add_missing(&mut first.objects, &finding.objects);
                add_missing(&mut first.affected, &finding.affected);
                add_missing(&mut first.advice, &finding.advice);
                first.symptoms.push(finding);
            }
            None => folded.push(finding),
        }
    }
    folded
}

fn add_missing<T: Clone + Ord>(list: &mut Vec<T>, more: &[T]) {
    let known: BTreeSet<&T> = list.iter().collect();
    let missing: Vec<T> = more.iter().filter(|item| !known.contains(item)).cloned().collect();
    list.extend(missing);
}
