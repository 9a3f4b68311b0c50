//! Parsing, and walking the syntax tree.

use std::collections::BTreeMap;
use std::thread;

use kube_cel::cel::common::ast::{CallExpr, EntryExpr, Expr, IdedExpr, LiteralValue, operators};
use kube_cel::cel::parser::Parser;

use super::Expression;

/// Far above real expressions, and low enough for the recursive evaluator. Beyond them the answer is "unknown".
const MAX_BYTES: usize = 16 * 1024;
const MAX_NODES: usize = 10_000;
const MAX_DEPTH: usize = 40;
/// The generated parser needs a very deep stack. Only the pages that it touches are ever allocated.
const PARSER_STACK_BYTES: usize = 256 << 20;

pub fn parse(source: &str, variables: &BTreeMap<String, Expression>) -> Option<IdedExpr> {
    if source.len() > MAX_BYTES {
        return None;
    }
    let parse = || {
        let mut tree = Parser::new().enable_optional_syntax(true).parse(source).ok()?;
        let mut budget = MAX_NODES;
        prepare(&mut tree, variables, 0, &mut budget).then_some(tree)
    };
    thread::scope(|scope| {
        thread::Builder::new().stack_size(PARSER_STACK_BYTES).spawn_scoped(scope, parse).ok()?.join().ok()?
    })
}

/// Puts variables in place, and says whether the crate can evaluate the result.
fn prepare(tree: &mut IdedExpr, variables: &BTreeMap<String, Expression>, depth: usize, budget: &mut usize) -> bool {
    if let Expr::Select(select) = &tree.expr
        && !select.test
        && matches!(&select.operand.expr, Expr::Ident(name) if name == "variables")
        && let Some(definition) = variables.get(&select.field).and_then(|each| each.parsed.as_ref())
    {
        *tree = definition.tree.clone();
    }
    select_by_index(tree);
    *budget = budget.saturating_sub(1);
    let children: Vec<&mut IdedExpr> = match &mut tree.expr {
        Expr::Struct(_) | Expr::Unspecified => return false,
        Expr::Ident(_) | Expr::Literal(_) => Vec::new(),
        Expr::Select(select) => vec![&mut select.operand],
        Expr::List(list) => list.elements.iter_mut().collect(),
        Expr::Call(call) => call.target.as_deref_mut().into_iter().chain(&mut call.args).collect(),
        Expr::Comprehension(each) => vec![&mut each.iter_range, &mut each.loop_step],
        Expr::Map(map) => (map.entries.iter_mut())
            .flat_map(|entry| match &mut entry.expr {
                EntryExpr::MapEntry(entry) => vec![&mut entry.key, &mut entry.value],
                EntryExpr::StructField(field) => vec![&mut field.value],
            })
            .collect(),
    };
    *budget > 0 && depth < MAX_DEPTH && children.into_iter().all(|child| prepare(child, variables, depth + 1, budget))
}

/// The parts that the author wrote; the rest of a macro's expansion reads only its accumulator.
pub fn children(tree: &IdedExpr) -> Vec<&IdedExpr> {
    match &tree.expr {
        Expr::Ident(_) | Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => Vec::new(),
        Expr::Select(select) => vec![&select.operand],
        Expr::List(list) => list.elements.iter().collect(),
        Expr::Call(call) => call.target.as_deref().into_iter().chain(&call.args).collect(),
        Expr::Comprehension(each) => vec![&each.iter_range, &each.loop_step],
        Expr::Map(map) => (map.entries.iter())
            .flat_map(|entry| match &entry.expr {
                EntryExpr::MapEntry(entry) => vec![&entry.key, &entry.value],
                EntryExpr::StructField(field) => vec![&field.value],
            })
            .collect(),
    }
}

/// The tree itself, and all below it.
pub fn descendants(tree: &IdedExpr) -> Vec<&IdedExpr> {
    let (mut found, mut pending) = (Vec::new(), vec![tree]);
    while let Some(next) = pending.pop() {
        found.push(next);
        pending.extend(children(next));
    }
    found
}

pub fn string_literal(tree: &IdedExpr) -> Option<&str> {
    match &tree.expr {
        Expr::Literal(LiteralValue::String(text)) => Some(text.inner()),
        _ => None,
    }
}

/// Writes `a.b` as `a['b']` and `a.?b` as `a[?'b']`. They mean the same, but the crate gets only indexing right: its
/// selection fails on an absent optional field, and answers false on anything but a map.
fn select_by_index(tree: &mut IdedExpr) {
    let call = |name: &str, target: Option<IdedExpr>, args: Vec<IdedExpr>| {
        Expr::Call(CallExpr { func_name: name.into(), target: target.map(Box::new), args })
    };
    let is_optional = |each: &&IdedExpr| matches!(&each.expr, Expr::Call(call) if [operators::OPT_SELECT, operators::OPT_INDEX].contains(&&*call.func_name));
    match &mut tree.expr {
        Expr::Call(call) if call.func_name == operators::OPT_SELECT => call.func_name = operators::OPT_INDEX.into(),
        Expr::Select(select) if !select.test || descendants(&select.operand).iter().any(is_optional) => {
            let key = IdedExpr { id: tree.id, expr: Expr::Literal(LiteralValue::String(select.field.as_str().into())) };
            let args = vec![std::mem::take(select.operand.as_mut()), key];
            tree.expr = match select.test {
                true => call(
                    "hasValue",
                    Some(IdedExpr { id: tree.id, expr: call(operators::OPT_INDEX, None, args) }),
                    Vec::new(),
                ),
                false => call(operators::INDEX, None, args),
            };
        }
        _ => {}
    }
}
