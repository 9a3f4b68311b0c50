//! Why a budget goes on refusing: it cannot be computed, it asks for too much, or it waits for pods that do not come.

use std::collections::BTreeSet;

use super::{Drawing, Waiting};
use crate::disruption::budget::{Budget, Counts, Uncounted};
use crate::disruption::placement::Phase;
use crate::graph::{EdgeKind, Reason};
use crate::kinds::{Amount, Limit};
use crate::model::ObjectRef;
use crate::model::prose::{kubectl, pods};
use crate::waits::cause::BlockReason;
use crate::waits::disruption::outcome::Lever;

impl Drawing<'_, '_> {
    pub(super) fn budget(&mut self, from: &Waiting, position: usize) {
        let (setting, before) = (self.setting, self.setting.tallies.borrow()[position].clone());
        let tally = self.record.tallies.get(&position).unwrap_or(&before);
        let budget: &Budget = &tally.budget;
        let mut members: Vec<usize> = setting.cluster.pods_in(&budget.object.id.namespace).collect();
        members.retain(|pod| budget.selects(&setting.cluster.pods[*pod].object.labels));
        match tally.counts() {
            Ok(counts) if counts.allowed() > 0 && setting.fails_unexplained(position) => {
                self.lack(from, Reason::new("it reports SyncFailed, and nothing that was seen explains that"));
            }
            Ok(counts) => self.exhausted_budget(from, budget, &members, counts),
            Err(Uncounted::Failed(controller)) => self.failed_budget(from, budget, &members, controller),
            Err(Uncounted::Unknown(controller)) => {
                self.lack(from, Reason::new(format!("its counts rest on the unknown scale of {controller}")));
            }
        }
    }

    fn failed_budget(&mut self, from: &Waiting, budget: &Budget, members: &[usize], controller: ObjectRef) {
        let setting = self.setting;
        let words = format!("it cannot be computed, since it selects a pod of {controller}, which has no scale");
        let culprits = members.iter().filter(|pod| setting.owners.of(**pod).id == controller);
        if let [only] = culprits.collect::<Vec<&usize>>()[..]
            && setting.cluster.pods[*only].phase == Phase::Finished
        {
            self.lever(from.id, Lever::Removal(self.pod_id(*only)));
        }
        let expected = i64::try_from(members.len()).unwrap_or(0);
        self.lever(from.id, Lever::Budget(budget.object.id.clone(), budget.limit, expected));
        self.blame(from, BlockReason::Refused, Reason::new(words), vec![controller]);
    }

    fn exhausted_budget(&mut self, from: &Waiting, budget: &Budget, members: &[usize], counts: Counts) {
        let (setting, limit) = (self.setting, budget.limit);
        let mut lacking_in_all: i64 = 0;
        let mut notes: Vec<String> = Vec::new();
        for owner in members.iter().map(|pod| setting.owners.of_pod[*pod]).collect::<BTreeSet<usize>>() {
            let (lacking, id) = (setting.pods_lacking(owner), &setting.owners.all[owner].id);
            if lacking > 0 {
                lacking_in_all = lacking_in_all.saturating_add(lacking);
                notes.push(format!("{id} lacks {} now: {}", pods(lacking), kubectl("extguard why", id, &[])));
            }
        }
        // A budget with a whole number counts only the pods that exist, and so fewer once one cannot be made again.
        let expected: i64 = match limit {
            Limit::MinAvailable(Amount::Pods(_)) => setting.count_active(members).saturating_add(lacking_in_all),
            _ => counts.expected,
        };
        self.lever(from.id, Lever::Budget(budget.object.id.clone(), limit, expected));

        let state = format!("With {limit} it needs {} ready, and has {}", pods(counts.desired), counts.healthy);
        let awaited = self.owners_missing(members);
        let words = if expected <= counts.desired {
            "it allows no eviction even when all of its pods are ready"
        } else if !awaited.is_empty() {
            for owner in awaited {
                let reason = Reason::naming("it waits for a ready pod of", &setting.owners.all[owner].id);
                let to = self.owner_node(owner);
                self.wait(from, EdgeKind::Required, to, reason.noting([state.clone()]));
            }
            return;
        } else if counts.allowed() > 0 {
            "its controller has not caught up with it"
        } else if counts.healthy == 0 {
            "it lets no pod go while none is ready, not even an unready one"
        } else {
            "it allows no eviction while so few of its pods are ready"
        };
        self.blame(from, BlockReason::Refused, Reason::new(words).noting([state]).noting(notes), Vec::new());
    }
}
