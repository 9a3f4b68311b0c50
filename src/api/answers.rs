//! The answers to `check` and `explain`.

use super::ObjectRef;
use crate::graph::Link;
use crate::{rules, waits};

/// Something that was not read, and may hide more than an answer tells.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gap {
    /// Usually a resource, such as `secrets` or `widgets.example.com`. `*` stands for the rest of the cluster.
    pub resource: String,
    /// Why it was not read.
    pub reason: String,
}

/// The answer of [`ClusterState::check`](super::ClusterState::check). Only one without findings and without gaps
/// means that all is well.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// One for each root cause, the gravest first. Those that an `extguard.dev/ignore` annotation names are left out.
    pub findings: Vec<Finding>,
    /// What was not read.
    pub gaps: Vec<Gap>,
}

/// How grave a finding is. The graver one compares as greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// Waiting for a good reason.
    Info,
    /// Rests on an assumption, or bites only on an event that may not come.
    Warning,
    /// Stuck now, or certain to be at the next cold start.
    Error,
}

/// One root cause, with its victims.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// Stays the same while the cause lasts. `kubectl extguard fix` takes it.
    pub id: String,
    /// The rule's name, such as `deletion-cycle`.
    pub rule: String,
    /// How grave it is.
    pub severity: Severity,
    /// One line.
    pub message: String,
    /// Further lines: evidence, assumptions and consequences.
    pub details: Vec<String>,
    /// The cause, the main object first.
    pub objects: Vec<ObjectRef>,
    /// What is held up by it.
    pub affected: Vec<ObjectRef>,
    /// What waits for what.
    pub chain: Vec<Wait>,
    /// What a person can do.
    pub advice: Vec<String>,
}

/// One object's wait for another.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Wait {
    /// The object that waits.
    pub from: ObjectRef,
    /// What it waits for.
    pub waits_for: ObjectRef,
    /// A clause about `from`.
    pub reason: String,
    /// False if it rests on an assumption.
    pub certain: bool,
}

/// Which question an [`Explanation`] answers. The object's state decides it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Question {
    /// It is being deleted: why is it not gone yet?
    Deletion,
    /// It does not work: why not?
    Start,
    /// Nothing is wrong with it: what would happen if it were deleted?
    IfDeleted,
}

/// Whether an object gets where it is going.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Verdict {
    /// Nothing holds it.
    Free,
    /// It waits for something that will end.
    Waiting,
    /// That depends on an assumption, or on what was not read.
    Unknown,
    /// It will not get there by itself.
    Stuck,
}

/// The answer of [`ClusterState::explain`](super::ClusterState::explain).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Explanation {
    /// What was asked.
    pub question: Question,
    /// The answer in a word. It is never [`Verdict::Free`] while there are gaps.
    pub verdict: Verdict,
    /// The waits that lead from the object to the causes, nearest first.
    pub chain: Vec<Wait>,
    /// What holds it in the end.
    pub causes: Vec<Cause>,
    /// What was not read.
    pub gaps: Vec<Gap>,
}

/// One root cause in an [`Explanation`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cause {
    /// The objects that it holds directly.
    pub holds: Vec<ObjectRef>,
    /// A clause about the first of them.
    pub reason: String,
    /// The objects to look at.
    pub objects: Vec<ObjectRef>,
    /// False if it rests on an assumption.
    pub certain: bool,
    /// False for a cause that is in the way too, but does not decide the verdict.
    pub decisive: bool,
    /// What was seen and what was assumed, a line each.
    pub evidence: Vec<String>,
    /// What a person can do.
    pub advice: Vec<String>,
}

impl Finding {
    pub(super) fn from_inner(finding: &rules::Finding) -> Finding {
        Finding {
            id: finding.id.clone(),
            rule: finding.rule.to_owned(),
            severity: match finding.severity {
                rules::Severity::Info => Severity::Info,
                rules::Severity::Warning => Severity::Warning,
                rules::Severity::Error => Severity::Error,
            },
            message: finding.message.clone(),
            details: finding.details.clone(),
            objects: ObjectRef::list(&finding.objects),
            affected: ObjectRef::list(&finding.affected),
            chain: finding.chain.iter().map(Wait::from_inner).collect(),
            advice: finding.advice.clone(),
        }
    }
}

impl Wait {
    pub(super) fn from_inner(link: &Link) -> Wait {
        Wait {
            from: ObjectRef::from_inner(&link.from.object),
            waits_for: ObjectRef::from_inner(&link.to.object),
            reason: link.reason.to_string(),
            certain: link.reason.is_certain(),
        }
    }
}

impl Explanation {
    pub(super) fn from_inner(explanation: &waits::Explanation, gaps: Vec<Gap>) -> Explanation {
        Explanation {
            question: match explanation.question {
                waits::Question::Deletion => Question::Deletion,
                waits::Question::Start => Question::Start,
                waits::Question::IfDeleted => Question::IfDeleted,
            },
            verdict: match explanation.verdict {
                waits::Verdict::Free if gaps.is_empty() => Verdict::Free,
                waits::Verdict::Free | waits::Verdict::Unknown => Verdict::Unknown,
                waits::Verdict::Waiting => Verdict::Waiting,
                waits::Verdict::Stuck => Verdict::Stuck,
            },
            chain: explanation.chain.iter().map(Wait::from_inner).collect(),
            causes: explanation.causes.iter().map(Cause::from_inner).collect(),
            gaps,
        }
    }
}

impl Cause {
    pub(super) fn from_inner(root: &waits::Root) -> Cause {
        Cause {
            holds: ObjectRef::list(&root.holds),
            reason: root.reason.clone(),
            objects: ObjectRef::list(&root.objects),
            certain: root.certain,
            decisive: root.decisive,
            evidence: root.evidence.clone(),
            advice: root.advice.clone(),
        }
    }
}
