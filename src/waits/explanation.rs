//! The answer to a `why`.

use std::collections::BTreeSet;

use serde::Serialize;

use super::cause::BlockReason;
use super::deletion::Dependent;
use crate::graph::{Clause, Ending, Link};
use crate::model::{ObjectRef, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    Free,
    Waiting,
    Unknown,
    Stuck,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Question {
    /// Why is it not gone yet?
    Deletion,
    /// What would happen if it were deleted?
    IfDeleted,
    /// Why does it not start, or not work?
    Start,
}

/// One root cause, for all the objects that it holds alike.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Root {
    /// The objects that it holds directly.
    pub holds: Vec<ObjectRef>,
    /// A clause about the first of them.
    pub reason: String,
    pub certain: bool,
    /// False for one that is in the way too, but does not decide the verdict.
    pub decisive: bool,
    /// `None` for a cycle.
    #[serde(skip)]
    pub trouble: Option<BlockReason>,
    pub objects: Vec<ObjectRef>,
    pub evidence: Vec<String>,
    pub advice: Vec<String>,
}

impl Root {
    /// Whether deleting in the right order avoids it.
    pub fn is_cured_by_order(&self) -> bool {
        match self.trouble {
            Some(BlockReason::Race | BlockReason::InUse) => true,
            Some(BlockReason::Skips) => !self.certain,
            _ => false,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    pub object: ObjectRef,
    pub question: Question,
    pub verdict: Verdict,
    pub chain: Vec<Link>,
    pub root_causes: Vec<ObjectRef>,
    pub causes: Vec<Root>,
    /// What should go first, for an object that is not being deleted yet.
    pub dependents: Vec<Dependent>,
    /// Objects in other clusters where the trail goes on, each with that cluster's role.
    #[serde(skip)]
    pub trails: Vec<(ObjectRef, String)>,
    /// The objects whose next write a dry run could test.
    #[serde(skip)]
    pub writes: Vec<ObjectRef>,
}

impl Explanation {
    /// One that tells nothing more.
    pub fn new(object: ObjectRef, question: Question, verdict: Verdict) -> Explanation {
        Explanation {
            object,
            question,
            verdict,
            chain: Vec::new(),
            root_causes: Vec::new(),
            causes: Vec::new(),
            dependents: Vec::new(),
            trails: Vec::new(),
            writes: Vec::new(),
        }
    }

    /// The objects whose next write is worth a dry run, the suspects first.
    pub fn worth_probing(&self) -> Vec<&ObjectRef> {
        let writes: BTreeSet<&ObjectRef> = self.writes.iter().collect();
        let suspects = self.causes.iter().flat_map(|root| &root.holds).filter(|id| writes.contains(id));
        let mut seen: BTreeSet<&ObjectRef> = BTreeSet::new();
        suspects.chain(&self.writes).filter(|id| seen.insert(*id)).collect()
    }

    /// Goes on with what `twin` waits for in the cluster of this context; `None` if it is not there.
    pub fn follow(&mut self, twin: &ObjectRef, context: &str, there: Option<Explanation>) {
        let place = |id: &mut ObjectRef| id.cluster = Some(Text::from(context));
        self.trails.retain(|(id, _)| id != twin);
        self.causes.retain(|root| !root.objects.contains(twin));
        self.root_causes.retain(|id| id != twin);
        let Some(mut there) = there else {
            self.chain.retain(|link| link.to.object != *twin);
            let note = format!("Its twin {twin} is gone from cluster {context}");
            self.causes.iter_mut().take(1).for_each(|root| root.evidence.push(note.clone()));
            return;
        };
        let links = self.chain.iter_mut().filter(|link| link.to.object == *twin);
        links.for_each(|link| {
            place(&mut link.to.object);
            link.reason.clause = Clause::naming("it waits for its twin,", &link.to.object);
        });
        for link in &mut there.chain {
            [&mut link.from.object, &mut link.to.object].into_iter().for_each(place);
            if let Ending::Object(named) = &mut link.reason.clause.ending {
                place(named);
            }
        }
        let listed = there.causes.iter_mut().flat_map(|root| root.holds.iter_mut().chain(&mut root.objects));
        listed.chain(&mut there.root_causes).for_each(place);
        if there.verdict >= self.verdict && there.verdict > Verdict::Free {
            self.verdict = there.verdict;
            self.causes.iter_mut().for_each(|root| root.decisive = false);
            self.root_causes = there.root_causes;
        }
        self.chain.extend(there.chain);
        self.causes.splice(..0, there.causes);
    }
}
