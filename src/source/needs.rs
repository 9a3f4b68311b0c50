//! Chooses which needs to fetch in each round of an analysis, so that the rounds end and stay cheap.

use std::collections::BTreeMap;

use crate::model::{Depth, GroupKind, Need, Needs, Text, kinds};

const MAX_ROUNDS: usize = 12;
const MAX_REQUESTS: usize = 10_000;
/// From so many requests for one kind, one list of the whole kind is cheaper.
const MANY_LISTS: usize = 30;
const MANY_OBJECTS: usize = 300;

#[derive(Default)]
pub struct Rounds {
    count: usize,
    asked: Needs,
}

#[derive(Default)]
pub struct Round {
    pub fetch: Vec<Need>,
    /// New needs that are beyond the limits.
    pub refused: Vec<Need>,
}

impl Rounds {
    pub fn next(&mut self, mut needs: Needs) -> Round {
        needs.retain(|need| !self.asked.contains(need));
        self.count += 1;
        let mut fetch = self.combined(needs);
        let allowed = if self.count > MAX_ROUNDS { 0 } else { MAX_REQUESTS.saturating_sub(self.asked.len()) };
        let refused = fetch.split_off(allowed.min(fetch.len()));
        self.asked.extend(fetch.iter().cloned());
        Round { fetch, refused }
    }

    /// Puts one list in the place of many small requests. Whatever it leaves open is asked for again next round.
    fn combined(&self, needs: Needs) -> Vec<Need> {
        let mut groups: BTreeMap<(GroupKind, Depth, usize), Vec<Need>> = BTreeMap::new();
        for need in needs {
            let key = match &need {
                Need::List { kind, depth, .. } => (kind.clone(), *depth, MANY_LISTS),
                Need::Object { id, depth } => (id.group_kind(), *depth, MANY_OBJECTS),
            };
            groups.entry(key).or_default().push(need);
        }
        let mut combined = Needs::new();
        for ((kind, depth, many), group) in groups {
            // Their data would be downloaded, all of it, only to be dropped.
            let holds_data = depth > Depth::Metadata && [kinds::SECRET, kinds::CONFIG_MAP].contains(&kind);
            let all = Need::List { kind, namespace: Text::EMPTY, depth };
            if group.len() >= many && depth < Depth::Whole && !holds_data && !self.asked.contains(&all) {
                combined.insert(all);
            } else {
                combined.extend(group);
            }
        }
        // Lists sort last, and are worth most when not everything can be fetched.
        combined.into_iter().rev().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pods(names: std::ops::Range<usize>, depth: Depth) -> Needs {
        names.map(|name| Need::Object { id: kinds::POD.object("shop", name.to_string()), depth }).collect()
    }

    #[test]
    fn a_need_is_fetched_once() {
        let mut rounds = Rounds::default();
        assert_eq!(rounds.next(pods(0..2, Depth::SelectedFields)).fetch.len(), 2);
        assert_eq!(
            rounds.next(pods(0..3, Depth::SelectedFields)).fetch,
            Vec::from_iter(pods(2..3, Depth::SelectedFields))
        );
    }

    #[test]
    fn many_objects_of_a_kind_are_listed_and_what_stays_open_is_fetched_singly() {
        let mut rounds = Rounds::default();
        let list = Need::List { kind: kinds::POD, namespace: Text::EMPTY, depth: Depth::SelectedFields };
        assert_eq!(rounds.next(pods(0..400, Depth::SelectedFields)).fetch, [list]);
        assert_eq!(rounds.next(pods(0..400, Depth::SelectedFields)).fetch.len(), 400);
    }

    #[test]
    fn an_analysis_that_always_wants_more_is_stopped() {
        let mut rounds = Rounds::default();
        let stopped = (0..100).find(|&round| !rounds.next(pods(round..round + 1, Depth::Whole)).refused.is_empty());
        assert_eq!(stopped, Some(MAX_ROUNDS));
        let round = Rounds::default().next(pods(0..MAX_REQUESTS + 5, Depth::Whole));
        assert_eq!((round.fetch.len(), round.refused.len()), (MAX_REQUESTS, 5));
    }
}
