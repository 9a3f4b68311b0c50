//! A part of an expression that the crate evaluates as a whole.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};

use kube_cel::KubeCelExt;
use kube_cel::cel::common::ast::{Expr, IdedExpr, operators};
use kube_cel::cel::extractors::This;
use kube_cel::cel::{self, Context, ExecutionError, FunctionContext};
use regex::Regex;
use serde_json::Value;

use super::differences::Differences;
use super::excerpt::Extract;
use super::reads::{self, Read};
use super::{Variables, Verdict, tree};

#[derive(Debug)]
pub struct Operand {
    tree: IdedExpr,
    reads: Vec<Read>,
    /// All that its verdict can depend on.
    pub extract: Extract,
    differences: Differences,
    may_skip_a_part: bool,
    has_macro: bool,
}

impl Operand {
    pub fn of(tree: &IdedExpr) -> Operand {
        let (reads, parts) = (reads::of(tree), tree::descendants(tree));
        Operand {
            tree: tree.clone(),
            extract: Extract::of(&reads),
            reads,
            differences: Differences::of(&parts),
            may_skip_a_part: parts.iter().any(|part| may_skip_a_part(part)),
            has_macro: parts.iter().any(|part| matches!(part.expr, Expr::Comprehension(_))),
        }
    }

    pub fn evaluate(&self, functions: &Context, variables: &Variables) -> Verdict {
        let reads = &self.reads;
        if !self.may_skip_a_part && reads.iter().any(|read| read.is_of_no_object(variables)) {
            return Verdict::Error;
        }
        if reads.iter().any(|read| read.is_hidden(variables)) || self.differences.may_arise(reads, variables) {
            return Verdict::Unknown;
        }
        let mut context = functions.new_inner_scope();
        for (name, value) in variables {
            context.add_variable_from_value(*name, to_cel(value));
        }
        // Elsewhere a missing key may be one that the server defaults, and macros may absorb the error.
        let is_exact = || !self.has_macro && reads.iter().all(|read| read.is_of_exact_data(variables));
        // The crate panics on some inputs that it does not support.
        match catch_unwind(AssertUnwindSafe(|| context.resolve(&self.tree))) {
            Ok(Ok(cel::Value::Bool(true))) => Verdict::True,
            Ok(Ok(cel::Value::Bool(false))) => Verdict::False,
            Ok(Err(ExecutionError::NoSuchKey(_))) if is_exact() => Verdict::Error,
            _ => Verdict::Unknown,
        }
    }
}

/// The functions that expressions may call. The crate's own `matches` compiles its pattern at every call.
pub fn functions() -> Context<'static> {
    let patterns: Mutex<HashMap<Arc<String>, Result<Regex, regex::Error>>> = Mutex::default();
    let matches = move |call: &FunctionContext, This(text): This<Arc<String>>, pattern: Arc<String>| {
        let mut patterns = patterns.lock().unwrap_or_else(PoisonError::into_inner);
        match patterns.entry(pattern).or_insert_with_key(|pattern| Regex::new(pattern)) {
            Ok(regex) => Ok(regex.is_match(&text)),
            Err(error) => Err(call.error(error)),
        }
    };
    let mut functions = Context::default().with_all();
    functions.add_function("matches", matches);
    functions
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
            fields.collect::<HashMap<String, cel::Value>>().into()
        }
    }
}
