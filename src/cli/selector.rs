//! kubectl's label selectors, and the flag `-l`.

use serde_json::{Map, Value, json};

use crate::model::names::{is_label_key, is_label_value};
use crate::model::{LabelSelector, Labels};

#[derive(clap::Args)]
pub struct SelectorArgs {
    /// Only objects with these labels, such as app=web,tier!=db
    #[arg(short = 'l', long, value_name = "SELECTOR", value_parser = |text: &str| LabelSelector::parse(&parse(text)?))]
    selector: Option<LabelSelector>,
}

impl SelectorArgs {
    pub fn is_given(&self) -> bool {
        self.selector.is_some()
    }

    pub fn get(&self) -> Option<LabelSelector> {
        self.selector.clone()
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.selector.as_ref().is_none_or(|selector| selector.matches(labels))
    }
}

/// kubectl's selector syntax, as a LabelSelector. The empty text selects everything.
pub fn parse(text: &str) -> Result<Value, String> {
    let (mut labels, mut expressions) = (Map::new(), Vec::new());
    let mut depth = 0;
    let terms = text.split(|each: char| {
        depth += i32::from(each == '(') - i32::from(each == ')');
        each == ',' && depth == 0
    });
    for term in terms.filter(|_| !text.trim().is_empty()).map(str::trim) {
        let (key, operator, values) =
            requirement(term).ok_or_else(|| format!("{term:?} is not a label requirement"))?;
        match (operator, values.as_slice()) {
            ("=", [value]) if !labels.contains_key(key) => drop(labels.insert(key.to_owned(), json!(value))),
            ("=", _) => expressions.push(json!({"key": key, "operator": "In", "values": values})),
            (_, []) => expressions.push(json!({"key": key, "operator": operator})),
            _ => expressions.push(json!({"key": key, "operator": operator, "values": values})),
        }
    }
    let parts = [
        ("matchLabels", labels.is_empty(), json!(labels)),
        ("matchExpressions", expressions.is_empty(), json!(expressions)),
    ];
    Ok(parts.into_iter().filter(|(_, empty, _)| !empty).map(|(field, _, value)| (field, value)).collect())
}

fn requirement(term: &str) -> Option<(&str, &'static str, Vec<&str>)> {
    let (key, operator, values) = if let Some((start, set)) = term.strip_suffix(')').and_then(|it| it.split_once('(')) {
        let (key, word) = start.trim().split_once(' ')?;
        let operator = [("in", "In"), ("notin", "NotIn")].into_iter().find(|(known, _)| *known == word.trim())?.1;
        (key, operator, set.split(',').map(str::trim).collect())
    } else if let Some((key, value)) = term.split_once("!=") {
        (key, "NotIn", vec![value.trim()])
    } else if let Some((key, value)) = term.split_once("==").or_else(|| term.split_once('=')) {
        (key, "=", vec![value.trim()])
    } else {
        term.strip_prefix('!').map_or((term, "Exists", Vec::new()), |key| (key, "DoesNotExist", Vec::new()))
    };
    let key = key.trim();
    (is_label_key(key) && values.iter().all(|value| is_label_value(value))).then_some((key, operator, values))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selectors_are_read_as_kubectl_reads_them() {
        let expected = json!({"matchLabels": {"a": "1"}, "matchExpressions": [
            {"key": "x.io/b", "operator": "NotIn", "values": ["2", "3"]},
            {"key": "c", "operator": "DoesNotExist"},
            {"key": "d", "operator": "NotIn", "values": ["4"]},
            {"key": "a", "operator": "In", "values": ["5"]},
        ]});
        assert_eq!(parse("a==1, x.io/b notin (2, 3),!c,d!=4,a=5"), Ok(expected));
        assert_eq!(parse(""), Ok(json!({})));
        for bad in ["a=b=c", "a in (1", "a near (1)", "=1", "a,,b", "a b"] {
            assert!(parse(bad).is_err(), "{bad}");
        }
    }
}
