//! Ownership rules.

mod blocked;
mod conflict;
mod fight;
mod stale;
mod takeover;

use std::cell::LazyCell;
use std::rc::Rc;

pub use blocked::lacks_progress;
pub use fight::{fight_suspects, lacks_write_times};

use super::{Context, Fix, FixKind, Rule};
use crate::model::prose::{count, listing};
use crate::model::{ObjectRef, kinds};
use crate::ownership::{Case, Claim, Owner, Records, Verdict, marks, rewrite};
use crate::plan::{Plan, Safety};

pub const RULES: &[Rule] = &[conflict::RULE, blocked::RULE, stale::RULE, fight::RULE];

/// The objects that any of the rules has something to say of.
struct Troubled(Vec<Case>);

fn troubled(context: &Context) -> Rc<Troubled> {
    let (snapshot, ownership) = (context.view.snapshot, &context.packs.ownership);
    let is_troubled = |case: &Case| {
        let is_laid_over = || snapshot.get(&case.id).is_some_and(|object| object.replaces.is_some());
        case.verdict.is_conflict() || case.verdict == Verdict::Stale || (!case.claims.is_empty() && is_laid_over())
    };
    context.view.shared(|| {
        let Some(focus) = context.focus else {
            return Troubled(Records::read(context.view, ownership).claimed_cases(is_troubled));
        };
        // Without a mark, an object is in trouble only through inventories, and no fix changes those.
        let objects = focus.objects.iter().filter_map(|id| snapshot.get(id));
        let marked = objects.filter(|object| !marks::read(ownership, object).is_empty());
        let records = LazyCell::new(|| Records::read(context.view, ownership));
        Troubled(marked.map(|object| records.case(&object.id)).filter(is_troubled).collect())
    })
}

/// How a finding speaks of its objects.
struct Words {
    subject: String,
    is: &'static str,
    this: &'static str,
    it: &'static str,
}

impl Words {
    fn of(objects: &[ObjectRef]) -> Words {
        match objects {
            [only] => Words { subject: only.to_string(), is: "is", this: "this object", it: "it" },
            _ => Words { subject: count(objects.len(), "object"), is: "are", this: "these objects", it: "them" },
        }
    }
}

/// The line that names the objects which the message only counts.
fn objects_line(objects: &[ObjectRef]) -> Option<String> {
    (objects.len() > 1).then(|| format!("Objects: {}", listing(objects, 6)))
}

/// Takes the marks of `leaves` off each object, and gives it to `to`. Whose an object is, is for a person to say.
fn remark(
    records: &Records,
    cases: &[&Case],
    leaves: impl Fn(&Claim) -> bool,
    to: Option<&Owner>,
    summary: String,
) -> Option<Fix> {
    let step = |case: &&Case| {
        // Their labels are what Services and workloads select on.
        let is_selected = case.id.is(&kinds::POD) || case.id.is(&kinds::REPLICA_SET);
        let object = case.object.as_deref().filter(|_| !is_selected)?;
        let leaving: Vec<&Claim> = case.claims.iter().filter(|claim| leaves(claim)).collect();
        rewrite::step(records, object, &leaving, to).ok()?
    };
    let steps: Vec<_> = cases.iter().map(step).collect::<Option<_>>()?;
    Some(Fix::new(FixKind::RewriteMarks, Safety::Reversible, summary, Plan::of(steps)))
}
