//! CEL over objects that are only partly known.
//!
//! The `cel` crate evaluates. This module keeps it from answering about fields that were left out: each operand of
//! `&&`, `||`, `!` and `?:` is unknown if it reads such a field, and the operators combine what is left.

mod differences;
mod reads;
mod tree;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use kube_cel::KubeCelExt;
use kube_cel::cel::common::ast::{Expr, IdedExpr, operators};
use kube_cel::cel::{self, Context, ExecutionError};
use serde_json::Value;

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

/// The variables, by name.
pub type Scope = BTreeMap<&'static str, Value>;

/// Marks a map as possibly having more keys than it shows.
pub fn open_ended(mut map: Value) -> Value {
    if let Some(fields) = map.as_object_mut() {
        fields.insert(OMITTED.into(), OMITTED.into());
    }
    map
}

#[derive(Debug)]
pub struct Expression {
    /// `None` when it cannot be evaluated here.
    tree: Option<IdedExpr>,
}

impl Expression {
    /// `variables` are a policy's, which are put in place of their names.
    pub fn parse(source: &str, variables: &BTreeMap<String, Expression>) -> Expression {
        Expression { tree: tree::parse(source, variables) }
    }

    pub fn evaluate(&self, scope: &Scope) -> Verdict {
        self.tree.as_ref().map_or(Verdict::Unknown, |tree| evaluate(tree, scope))
    }

    /// Whether it reads an omitted part of this variable, so that a fuller object might decide it.
    pub fn misses(&self, variable: &str, scope: &Scope) -> bool {
        let mut reads = self.tree.iter().flat_map(reads::of).filter(|read| read.variable == variable);
        reads.any(|read| read.is_hidden(scope))
    }

    pub fn note_reads(&self, noted: &mut FieldsRead) {
        let Some(tree) = &self.tree else { return };
        let of_objects = reads::of(tree).into_iter().filter(|read| read.variable != "request");
        noted.paths.extend(of_objects.filter_map(|read| read.path_to_keep()));
        noted.literals.extend(tree::descendants(tree).into_iter().filter_map(tree::string_literal).map(str::to_owned));
    }
}

fn evaluate(tree: &IdedExpr, scope: &Scope) -> Verdict {
    use Verdict::{Error, False, True, Unknown};
    let Expr::Call(call) = &tree.expr else { return evaluate_operand(tree, scope) };
    let joined = |decisive: Verdict, otherwise: Verdict| {
        let verdicts: Vec<Verdict> = call.args.iter().map(|each| evaluate(each, scope)).collect();
        [decisive, Unknown, Error].into_iter().find(|each| verdicts.contains(each)).unwrap_or(otherwise)
    };
    match (call.func_name.as_str(), call.args.as_slice()) {
        (operators::LOGICAL_AND, _) => joined(False, True),
        (operators::LOGICAL_OR, _) => joined(True, False),
        (operators::LOGICAL_NOT, [operand]) => match evaluate(operand, scope) {
            True => False,
            False => True,
            other => other,
        },
        (operators::CONDITIONAL, [test, then, otherwise]) => match evaluate(test, scope) {
            True => evaluate(then, scope),
            False => evaluate(otherwise, scope),
            other => other,
        },
        _ => evaluate_operand(tree, scope),
    }
}

fn evaluate_operand(tree: &IdedExpr, scope: &Scope) -> Verdict {
    thread_local!(static FUNCTIONS: Context<'static> = Context::default().with_all());
    let reads = reads::of(tree);
    if reads.iter().any(|read| read.is_of_no_object(scope)) && !tree::descendants(tree).into_iter().any(may_skip_a_part)
    {
        return Verdict::Error;
    }
    if reads.iter().any(|read| read.is_hidden(scope)) || differences::may_arise(tree, &reads, scope) {
        return Verdict::Unknown;
    }
    let result = FUNCTIONS.with(|functions| {
        let mut context = functions.new_inner_scope();
        for (name, value) in scope.iter().filter(|(name, _)| reads.iter().any(|read| read.variable == **name)) {
            context.add_variable_from_value(*name, to_cel(value));
        }
        // The crate panics on some inputs that it does not support.
        catch_unwind(AssertUnwindSafe(|| context.resolve(tree)))
    });
    // Elsewhere a missing key may be one that the server defaults, and macros may absorb the error.
    let is_exact = || {
        reads.iter().all(|read| read.is_of_exact_data(scope))
            && !tree::descendants(tree).iter().any(|each| matches!(each.expr, Expr::Comprehension(_)))
    };
    match result {
        Ok(Ok(cel::Value::Bool(true))) => Verdict::True,
        Ok(Ok(cel::Value::Bool(false))) => Verdict::False,
        Ok(Err(ExecutionError::NoSuchKey(_))) if is_exact() => Verdict::Error,
        _ => Verdict::Unknown,
    }
}

/// Whether a failing part of this expression might never be evaluated, or be forgiven.
fn may_skip_a_part(tree: &IdedExpr) -> bool {
    use operators::{CONDITIONAL, LOGICAL_AND, LOGICAL_OR, OPT_INDEX};
    match &tree.expr {
        Expr::Call(call) => {
            [LOGICAL_AND, LOGICAL_OR, CONDITIONAL, OPT_INDEX, "or", "orValue"].contains(&&*call.func_name)
        }
        other => matches!(other, Expr::Comprehension(_)),
    }
}

/// Unlike the crate's own conversion, this makes whole numbers `int`, as the server does.
fn to_cel(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(value) => cel::Value::Bool(*value),
        Value::Number(number) => {
            number.as_i64().map_or_else(|| cel::Value::Float(number.as_f64().unwrap_or_default()), cel::Value::Int)
        }
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(to_cel).collect::<Vec<cel::Value>>().into(),
        Value::Object(fields) => {
            let fields = fields.iter().map(|(key, value)| (key.clone(), to_cel(value)));
            fields.collect::<std::collections::HashMap<String, cel::Value>>().into()
        }
    }
}
