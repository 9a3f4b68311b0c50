//! Waits as a picture, for Graphviz or Mermaid. Assumed edges are dashed, and the edges of a cycle red.

use std::collections::BTreeMap;

use super::printable;
use crate::graph::{Ending, Link, Node};
use crate::report::coldstart::Arrow;

/// Each node with its number and the lines of its label.
fn nodes(arrows: &[Arrow]) -> BTreeMap<&Node, usize> {
    let mut numbers: BTreeMap<&Node, usize> =
        arrows.iter().flat_map(|each| [(&each.link.from, 0), (&each.link.to, 0)]).collect();
    numbers.values_mut().enumerate().for_each(|(index, number)| *number = index);
    numbers
}

fn label(node: &Node) -> String {
    if is_webhook(node) { format!("webhook {}", node.part) } else { node.object.to_string() }
}

fn is_webhook(node: &Node) -> bool {
    node.object.kind.ends_with("WebhookConfiguration")
}

/// The reason, less the names of the boxes that the arrow joins.
fn caption(link: &Link) -> String {
    let clause = &link.reason.clause;
    match &clause.ending {
        Ending::Object(named) if *named == link.to.object => clause.words.to_string(),
        Ending::Part { .. } if is_webhook(&link.to) => clause.words.to_string(),
        _ => clause.to_string(),
    }
}

pub fn dot(arrows: &[Arrow]) -> String {
    let quoted = |text: &str| format!("\"{}\"", printable(text).replace('\\', r"\\").replace('"', "\\\""));
    let numbers = nodes(arrows);
    let mut lines: Vec<String> = vec!["node [shape=box];".into()];
    lines.extend(numbers.iter().map(|(node, number)| format!("n{number} [label={}];", quoted(&label(node)))));
    for Arrow { link, on_cycle } in arrows {
        let style = [(!link.reason.is_certain(), ", style=dashed"), (*on_cycle, ", color=red")];
        let style: String = style.iter().filter(|(applies, _)| *applies).map(|(_, text)| *text).collect();
        lines.push(format!(
            "n{} -> n{} [label={}{style}];",
            numbers[&link.from],
            numbers[&link.to],
            quoted(&caption(link))
        ));
    }
    format!("digraph extguard {{\n  {}\n}}\n", lines.join("\n  "))
}

pub fn mermaid(arrows: &[Arrow]) -> String {
    let quoted = |text: &str| {
        let is_plain = |each: char| each.is_alphanumeric() || " ./-_(),:".contains(each);
        let escape = |each: char| if is_plain(each) { each.to_string() } else { format!("#{};", u32::from(each)) };
        format!("\"{}\"", printable(text).chars().map(escape).collect::<String>())
    };
    let numbers = nodes(arrows);
    let mut lines: Vec<String> =
        numbers.iter().map(|(node, number)| format!("n{number}[{}]", quoted(&label(node)))).collect();
    for Arrow { link, .. } in arrows {
        let line = if link.reason.is_certain() { "-->" } else { "-.->" };
        lines.push(format!("n{} {line}|{}| n{}", numbers[&link.from], quoted(&caption(link)), numbers[&link.to]));
    }
    let red: Vec<String> =
        (0..).zip(arrows).filter(|(_, arrow)| arrow.on_cycle).map(|(n, _): (usize, _)| n.to_string()).collect();
    if !red.is_empty() {
        lines.push(format!("linkStyle {} stroke:red", red.join(",")));
    }
    lines.iter().fold("flowchart TD\n".to_owned(), |text, line| text + "  " + line + "\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::{EdgeKind, Goal, Reason};
    use crate::model::kinds;

    #[test]
    fn a_name_cannot_end_its_label() {
        let node = Node::new(&kinds::POD.object("a", "x\\\"];\nclick n0 <b>`"), Goal::RUNNING);
        let link = Link { from: node.clone(), to: node, kind: EdgeKind::Required, reason: Reason::new("waits") };
        let arrows = [Arrow { link, on_cycle: true }];
        assert!(dot(&arrows).contains(r#"n0 [label="pod/x\\\"]; click n0 <b>` (a)"];"#));
        assert!(mermaid(&arrows).contains(r#"n0["pod/x#92;#34;#93;#59; click n0 #60;b#62;#96; (a)"]"#));
    }
}
