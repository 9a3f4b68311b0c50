//! Evaluates an operand once for each distinct value of what it reads.
//!
//! Thousands of requests meet the same conditions, and differ mostly in fields that those do not look at. So each
//! distinct excerpt of the variables gets a number, and verdicts are kept by operand and number. A request makes each
//! excerpt once, however many webhooks read it.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use kube_cel::cel::Context;
use serde_json::Value;

use super::excerpt::Extract;
use super::operand::{self, Operand};
use super::{Expression, Variables, Verdict};
use crate::model::{FastMap, Text, View};

/// Nothing in it depends on a snapshot, so one serves an analysis and all of its trials.
#[derive(Default)]
pub struct Memo {
    expressions: RefCell<FastMap<Text, Expression>>,
    functions: OnceCell<Context<'static>>,
    operands: RefCell<FastMap<*const Operand, Verdicts>>,
    extracts: RefCell<FastMap<Extract, usize>>,
    excerpts: RefCell<FastMap<Rc<Variables>, usize>>,
}

struct Verdicts {
    /// Held so that no other operand gets its address.
    _operand: Arc<Operand>,
    /// The number of what it reads.
    extract: usize,
    by_excerpt: FastMap<usize, Verdict>,
}

struct Excerpt {
    number: usize,
    variables: Rc<Variables>,
}

impl Memo {
    pub fn of(view: &View) -> Rc<Memo> {
        view.derived(&[], Memo::default)
    }

    /// An expression that uses no variables of a policy.
    pub fn parse(&self, source: &Text) -> Expression {
        let mut expressions = self.expressions.borrow_mut();
        expressions.entry(source.clone()).or_insert_with(|| Expression::parse(source, &BTreeMap::new())).clone()
    }

    fn number_of(&self, extract: &Extract) -> usize {
        let mut extracts = self.extracts.borrow_mut();
        let next = extracts.len();
        *extracts.entry(extract.clone()).or_insert(next)
    }

    fn excerpt(&self, variables: Variables) -> Excerpt {
        let variables = Rc::new(variables);
        let mut excerpts = self.excerpts.borrow_mut();
        let next = excerpts.len();
        Excerpt { number: *excerpts.entry(Rc::clone(&variables)).or_insert(next), variables }
    }
}

/// The variables of one request, by name.
pub struct Scope {
    memo: Rc<Memo>,
    variables: Variables,
    /// By the number of the extract.
    excerpts: RefCell<FastMap<usize, Excerpt>>,
}

impl Scope {
    pub fn new(memo: Rc<Memo>, variables: impl IntoIterator<Item = (&'static str, Value)>) -> Scope {
        Scope { memo, variables: variables.into_iter().collect(), excerpts: RefCell::default() }
    }

    pub fn insert(&mut self, name: &'static str, value: Value) {
        if self.variables.get(name) != Some(&value) {
            self.variables.insert(name, value);
            self.excerpts.get_mut().clear();
        }
    }

    pub(super) fn variables(&self) -> &Variables {
        &self.variables
    }

    pub(super) fn verdict_of(&self, operand: &Arc<Operand>) -> Verdict {
        let memo = &self.memo;
        let mut operands = memo.operands.borrow_mut();
        let verdicts = operands.entry(Arc::as_ptr(operand)).or_insert_with(|| Verdicts {
            _operand: Arc::clone(operand),
            extract: memo.number_of(&operand.extract),
            by_excerpt: FastMap::default(),
        });
        let mut excerpts = self.excerpts.borrow_mut();
        let excerpt =
            excerpts.entry(verdicts.extract).or_insert_with(|| memo.excerpt(operand.extract.excerpt(&self.variables)));
        let evaluate = || operand.evaluate(memo.functions.get_or_init(operand::functions), &excerpt.variables);
        *verdicts.by_excerpt.entry(excerpt.number).or_insert_with(evaluate)
    }
}
