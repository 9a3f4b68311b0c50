//! CEL over objects that are only partly known.
//!
//! The `cel` crate evaluates. This module keeps it from answering about fields that were left out: each operand of
//! `&&`, `||`, `!` and `?:` is unknown if it reads such a field, and the operators combine what is left.

mod differences;
mod excerpt;
mod memo;
mod operand;
mod reads;
mod tree;

use std::collections::BTreeMap;
use std::sync::Arc;

use kube_cel::cel::common::ast::{Expr, IdedExpr, operators};
use serde_json::Value;

pub use memo::{Memo, Scope};
use operand::Operand;
use reads::Read;

use super::FieldsRead;
use crate::model::OMITTED;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    True,
    False,
    /// The server's own evaluation fails, as on a label that is not there.
    Error,
    /// It reads what is not held, or uses what only the server has, such as `authorizer`.
    Unknown,
}

type Variables = BTreeMap<&'static str, Value>;

/// Marks a map as possibly having more keys than it shows.
pub fn open_ended(mut map: Value) -> Value {
    if let Some(fields) = map.as_object_mut() {
        fields.insert(OMITTED.into(), OMITTED.into());
    }
    map
}

#[derive(Clone, Debug)]
pub struct Expression {
    /// `None` when it cannot be evaluated here.
    parsed: Option<Arc<Parsed>>,
}

#[derive(Debug)]
struct Parsed {
    tree: IdedExpr,
    logic: Logic,
    reads: Vec<Read>,
}

impl Expression {
    /// `variables` are a policy's, which are put in place of their names.
    pub fn parse(source: &str, variables: &BTreeMap<String, Expression>) -> Expression {
        Expression::of(tree::parse(source, variables))
    }

    fn of(tree: Option<IdedExpr>) -> Expression {
        Expression {
            parsed: tree.map(|tree| Arc::new(Parsed { logic: Logic::of(&tree), reads: reads::of(&tree), tree })),
        }
    }

    pub fn evaluate(&self, scope: &Scope) -> Verdict {
        self.parsed.as_ref().map_or(Verdict::Unknown, |parsed| parsed.logic.evaluate(scope))
    }

    /// Whether it reads an omitted part of this variable, so that a fuller object might decide it.
    pub fn misses(&self, variable: &str, scope: &Scope) -> bool {
        let mut reads = self.parsed.iter().flat_map(|parsed| &parsed.reads);
        reads.any(|read| read.variable == variable && read.is_hidden(scope.variables()))
    }

    pub fn note_reads(&self, noted: &mut FieldsRead) {
        let Some(Parsed { tree, reads, .. }) = self.parsed.as_deref() else { return };
        let of_objects = reads.iter().filter(|read| read.variable != "request");
        noted.paths.extend(of_objects.filter_map(|read| read.clone().path_to_keep()));
        noted.literals.extend(tree::descendants(tree).into_iter().filter_map(tree::string_literal).map(str::to_owned));
    }
}

/// The operators at the top of an expression, which can give an answer though some operands are unknown.
#[derive(Debug)]
enum Logic {
    And(Vec<Logic>),
    Or(Vec<Logic>),
    Not(Box<Logic>),
    Conditional { test: Box<Logic>, then: Box<Logic>, otherwise: Box<Logic> },
    Operand(Arc<Operand>),
}

impl Logic {
    fn of(tree: &IdedExpr) -> Logic {
        let boxed = |tree: &IdedExpr| Box::new(Logic::of(tree));
        if let Expr::Call(call) = &tree.expr {
            match (call.func_name.as_str(), call.args.as_slice()) {
                (operators::LOGICAL_AND, parts) => return Logic::And(parts.iter().map(Logic::of).collect()),
                (operators::LOGICAL_OR, parts) => return Logic::Or(parts.iter().map(Logic::of).collect()),
                (operators::LOGICAL_NOT, [part]) => return Logic::Not(boxed(part)),
                (operators::CONDITIONAL, [test, then, otherwise]) => {
                    return Logic::Conditional { test: boxed(test), then: boxed(then), otherwise: boxed(otherwise) };
                }
                _ => {}
            }
        }
        Logic::Operand(Arc::new(Operand::of(tree)))
    }

    fn evaluate(&self, scope: &Scope) -> Verdict {
        match self {
            Logic::And(parts) => join(parts, scope, Verdict::False, Verdict::True),
            Logic::Or(parts) => join(parts, scope, Verdict::True, Verdict::False),
            Logic::Not(part) => match part.evaluate(scope) {
                Verdict::True => Verdict::False,
                Verdict::False => Verdict::True,
                other => other,
            },
            Logic::Conditional { test, then, otherwise } => match test.evaluate(scope) {
                Verdict::True => then.evaluate(scope),
                Verdict::False => otherwise.evaluate(scope),
                other => other,
            },
            Logic::Operand(operand) => scope.verdict_of(operand),
        }
    }
}

/// One decisive part settles it. Failing that, a part that is unknown might, which counts for more than an error.
fn join(parts: &[Logic], scope: &Scope, decisive: Verdict, otherwise: Verdict) -> Verdict {
    let mut joined = otherwise;
    for part in parts {
        match part.evaluate(scope) {
            verdict if verdict == decisive => return decisive,
            Verdict::Unknown => joined = Verdict::Unknown,
            Verdict::Error if joined != Verdict::Unknown => joined = Verdict::Error,
            _ => {}
        }
    }
    joined
}
