//! Which parts of its variables an expression looks at.

use kube_cel::cel::common::ast::{Expr, IdedExpr, operators};
use serde_json::Value;

use super::Variables;
use super::tree::{children, string_literal};
use crate::model::OMITTED;
use crate::model::json::has_omissions;

/// In a path: each item of a list.
pub const EACH: &str = "*";

/// Each includes the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Extent {
    /// Whether the field is set.
    #[default]
    Presence,
    /// A map's keys, or a list's length.
    Shape,
    /// A map's keys, or a list's items.
    Members,
    Value,
}

#[derive(Clone, Debug)]
pub struct Read {
    pub variable: String,
    pub path: Vec<String>,
    pub extent: Extent,
}

/// The variables of the enclosing macros, each with what it stands for if that is a path.
type Bound = Vec<(String, Option<Read>)>;

pub fn of(tree: &IdedExpr) -> Vec<Read> {
    let mut reads = Vec::new();
    collect(tree, Extent::Value, &mut Bound::new(), &mut reads);
    reads
}

fn collect(tree: &IdedExpr, extent: Extent, bound: &mut Bound, reads: &mut Vec<Read>) {
    if let Some(read) = as_path(tree, bound) {
        let tests = matches!(&tree.expr, Expr::Select(select) if select.test);
        return reads.push(Read { extent: if tests { Extent::Presence } else { extent }, ..read });
    }
    if let Expr::Comprehension(each) = &tree.expr {
        collect(&each.iter_range, Extent::Shape, bound, reads);
        let item = as_path(&each.iter_range, bound).map(|range| range.then(EACH));
        bound.extend([(each.accu_var.clone(), None), (each.iter_var.clone(), item)]);
        collect(&each.loop_step, Extent::Value, bound, reads);
        return bound.truncate(bound.len() - 2);
    }
    for (position, child) in children(tree).into_iter().enumerate() {
        let extent = match &tree.expr {
            Expr::Call(call) if call.func_name == operators::IN && position == 1 => Extent::Members,
            Expr::Call(call) if call.func_name == "size" => Extent::Shape,
            Expr::Call(call) if call.func_name == "hasValue" => Extent::Presence,
            Expr::Call(call) if is_comparison(&call.func_name) && call.args.iter().any(is_null) => Extent::Presence,
            _ => Extent::Value,
        };
        collect(child, extent, bound, reads);
    }
}

fn is_comparison(function: &str) -> bool {
    function == operators::EQUALS || function == operators::NOT_EQUALS
}

fn is_null(tree: &IdedExpr) -> bool {
    matches!(tree.expr, Expr::Literal(kube_cel::cel::common::ast::LiteralValue::Null))
}

fn as_path(tree: &IdedExpr, bound: &Bound) -> Option<Read> {
    match &tree.expr {
        Expr::Ident(name) => match bound.iter().rev().find(|(variable, _)| variable == name) {
            Some((_, meaning)) => meaning.clone(),
            None => Some(Read { variable: name.clone(), path: Vec::new(), extent: Extent::Value }),
        },
        Expr::Select(select) => Some(as_path(&select.operand, bound)?.then(&select.field)),
        Expr::Call(call) => match (call.func_name.as_str(), call.args.as_slice()) {
            (operators::INDEX | operators::OPT_INDEX, [operand, key]) if matches!(key.expr, Expr::Literal(_)) => {
                Some(as_path(operand, bound)?.then(string_literal(key).unwrap_or(EACH)))
            }
            _ => None,
        },
        _ => None,
    }
}

impl Read {
    fn then(mut self, key: &str) -> Read {
        self.path.push(key.to_owned());
        self
    }

    /// Whether the answer would rest on something that the scope does not hold.
    pub fn is_hidden(&self, scope: &Variables) -> bool {
        scope.get(self.variable.as_str()).is_none_or(|value| value == OMITTED || hides(value, &self.path, self.extent))
    }

    /// The strings, keys included, whose content the answer may rest on.
    pub fn texts<'a>(&self, scope: &'a Variables) -> Vec<&'a str> {
        let mut texts = Vec::new();
        if let Some(value) = scope.get(self.variable.as_str())
            && self.extent != Extent::Presence
        {
            add_texts(value, &self.path, self.extent, &mut texts);
        }
        texts
    }

    /// Whether a key that is missing here is certainly missing on the server too.
    pub fn is_of_exact_data(&self, scope: &Variables) -> bool {
        const NEVER_DEFAULTED: [&str; 9] = [
            "hostNetwork",
            "hostPID",
            "hostIPC",
            "hostUsers",
            "hostAliases",
            "initContainers",
            "nodeName",
            "runtimeClassName",
            "shareProcessNamespace",
        ];
        let kind = scope.get(self.variable.as_str()).and_then(|object| object.get("kind")?.as_str());
        match (kind, self.path.as_slice()) {
            _ if self.variable == "request" => true,
            (_, [meta, field, ..]) if meta == "metadata" => {
                matches!(field.as_str(), "labels" | "annotations" | "name" | "generateName")
            }
            (Some("Pod"), [spec, field]) => spec == "spec" && NEVER_DEFAULTED.contains(&field.as_str()),
            (Some("Binding"), [top, ..]) => top == "spec",
            _ => false,
        }
    }

    /// Whether it selects from the object that a creation or a deletion does not have.
    pub fn is_of_no_object(&self, scope: &Variables) -> bool {
        // The last step of a presence test may be on anything.
        let selections = self.path.len().saturating_sub(usize::from(self.extent == Extent::Presence));
        matches!(self.variable.as_str(), "object" | "oldObject")
            && selections > 0
            && scope.get(self.variable.as_str()).is_some_and(Value::is_null)
    }

    /// `None` for a look at a whole object: a snapshot does not keep that much. Where only keys or items are looked
    /// at, the path ends in an empty key, which keeps those and none of their values.
    pub fn path_to_keep(self) -> Option<Vec<String>> {
        match self.extent {
            _ if self.path.is_empty() => None,
            Extent::Presence | Extent::Shape => Some(self.then("").path),
            Extent::Members | Extent::Value => Some(self.path),
        }
    }
}

fn hides(value: &Value, path: &[String], extent: Extent) -> bool {
    let Some((key, rest)) = path.split_first() else {
        return match (extent, value) {
            (Extent::Presence, _) => false,
            (Extent::Shape | Extent::Members, Value::Object(fields)) => fields.contains_key(OMITTED),
            (Extent::Shape, Value::Array(_)) => false,
            _ => has_omissions(value),
        };
    };
    match value {
        Value::Array(items) => items.iter().any(|item| hides(item, rest, extent)),
        Value::Object(_) if key == EACH => false,
        Value::Object(fields) => {
            fields.get(key).map_or(fields.contains_key(OMITTED), |field| hides(field, rest, extent))
        }
        // An omitted value; or null, where the crate answers false and the server fails.
        _ => true,
    }
}

fn add_texts<'a>(value: &'a Value, path: &[String], extent: Extent, texts: &mut Vec<&'a str>) {
    let rest = path.get(1..).unwrap_or_default();
    match (value, path.first()) {
        (Value::String(text), _) => texts.push(text),
        (Value::Array(_) | Value::Object(_), None) if extent == Extent::Shape => {}
        (Value::Array(items), _) => {
            for item in items {
                add_texts(item, rest, extent, texts);
            }
        }
        (Value::Object(fields), Some(key)) if key == EACH => texts.extend(fields.keys().map(String::as_str)),
        (Value::Object(fields), Some(key)) => {
            if let Some(field) = fields.get(key) {
                add_texts(field, rest, extent, texts);
            }
        }
        (Value::Object(fields), None) => {
            for (key, field) in fields {
                texts.push(key);
                add_texts(field, rest, extent, texts);
            }
        }
        _ => {}
    }
}
