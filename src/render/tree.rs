//! A chain of waits, drawn as a tree.

use std::collections::{HashMap, HashSet};

use super::{Styling, printable};
use crate::graph::{EdgeKind, Ending, Link, Node};

/// Beyond this many edges a drawing explains nothing. JSON has them all.
const MAX_EDGES: usize = 40;

/// The lines of the tree under the first link's `from`, then under any other object that it does not reach.
/// `↺` marks a way back to an ancestor, `↑` an object that is unfolded further up.
pub fn draw(chain: &[Link]) -> Vec<String> {
    draw_with(chain, Styling::Terminal)
}

pub fn draw_with(chain: &[Link], styling: Styling) -> Vec<String> {
    let mut tree = Tree { styling, links: HashMap::new(), unfolded: HashSet::new(), lines: Vec::new(), drawn: 0 };
    for link in chain {
        tree.links.entry(&link.from).or_default().push(link);
    }
    for link in chain {
        if tree.drawn < MAX_EDGES && !tree.unfolded.contains(&link.from) {
            tree.lines.push(styling.style(printable(&link.from.object)).bold().to_string());
            tree.unfold(&link.from, "", &mut Vec::new());
        }
    }
    if tree.drawn < chain.len() {
        tree.lines.push(format!("… and {} more waits; -o json has all", chain.len() - tree.drawn));
    }
    tree.lines
}

struct Tree<'a> {
    styling: Styling,
    links: HashMap<&'a Node, Vec<&'a Link>>,
    unfolded: HashSet<&'a Node>,
    lines: Vec<String>,
    drawn: usize,
}

impl<'a> Tree<'a> {
    fn unfold(&mut self, node: &'a Node, indent: &str, ancestors: &mut Vec<&'a Node>) {
        self.unfolded.insert(node);
        let depth = ancestors.len();
        let links = self.links.get(node).cloned().unwrap_or_default();
        for (index, link) in links.iter().enumerate() {
            if self.drawn >= MAX_EDGES {
                break;
            }
            self.drawn += 1;
            ancestors.push(node);
            let (branch, trunk) = if index + 1 == links.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            let inner = format!("{indent}{trunk}");
            let target = self.skip_to_backend(&link.to, ancestors);
            let mark = if ancestors.contains(&target) {
                "  ↺"
            } else if self.unfolded.contains(target) && self.links.contains_key(target) {
                "  ↑"
            } else {
                ""
            };
            let assumed = if link.reason.is_certain() { "" } else { "(assumed) " };
            let lead = format!("{indent}{branch}{}", self.styling.style(assumed).yellow());
            let clause = &link.reason.clause;
            let name = self.styling.style(printable(&target.object)).bold();
            match &clause.ending {
                Ending::Object(named) if *named == target.object => {
                    self.lines.push(format!("{lead}{} {name}{mark}", printable(clause.opening())));
                }
                Ending::Part { .. } if *target == link.to => {
                    self.lines.push(format!("{lead}{}{mark}", printable(clause)))
                }
                _ => {
                    let served = if *target == link.to { "" } else { ", served by" };
                    self.lines.push(format!("{lead}{}{served}", printable(clause)));
                    self.lines.push(format!("{inner}{name}{mark}"));
                }
            }
            if mark.is_empty() {
                self.unfold(target, &inner, ancestors);
            }
            ancestors.truncate(depth);
        }
    }

    /// A webhook or Service that waits only for its one backend adds nothing to the story.
    fn skip_to_backend(&mut self, mut node: &'a Node, ancestors: &mut Vec<&'a Node>) -> &'a Node {
        while let Some([only]) = self.links.get(node).map(Vec::as_slice) {
            if only.kind != EdgeKind::AnyOf || !only.reason.is_certain() || ancestors.contains(&node) {
                break;
            }
            self.drawn += usize::from(self.unfolded.insert(node));
            ancestors.push(node);
            node = &only.to;
        }
        node
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::{Goal, Reason};
    use crate::model::kinds;

    #[test]
    fn a_chain_of_a_hundred_thousand_is_cut_short() {
        let node = |number: usize| Node::new(&kinds::CONFIG_MAP.object("a", format!("c{number}")), Goal::GONE);
        let link = |number: usize| Link {
            from: node(number),
            to: node(number + 1),
            kind: EdgeKind::Required,
            reason: Reason::naming("it waits for", &node(number + 1).object),
        };
        let lines = draw(&(0..100_000).map(link).collect::<Vec<Link>>());
        assert_eq!(lines.len(), MAX_EDGES + 2);
    }
}
