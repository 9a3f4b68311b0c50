//! What a claim rests on, in words.

use serde::Serialize;

use super::{Case, Claim, marks};
use crate::model::{Object, Truth};

#[derive(Debug, Serialize)]
pub struct Evidence {
    /// `label`, `annotation`, `inventory`, `record`, `controller`, `reference` or `status`.
    pub source: &'static str,
    pub detail: String,
}

impl Case {
    pub fn evidence(&self, claim: &Claim) -> Vec<Evidence> {
        let mut evidence = Vec::new();
        for layer in &claim.layers {
            let marked = self.object.as_deref().filter(|_| layer.marked);
            for (mark, value) in marked.into_iter().flat_map(|object| marks::present(&layer.owner.installer, object)) {
                evidence.push(Evidence { source: mark.place.name(), detail: format!("{}={value}", mark.key) });
            }
            let first = layer.owner.installer.marks.first();
            if let Some((mark, prefix)) = first.and_then(|mark| Some((mark, mark.key.strip_suffix('*')?))) {
                evidence.push(Evidence { source: mark.place.name(), detail: format!("{prefix}{}", layer.owner.name) });
            }
            evidence.extend(layer.recorded_in.iter().map(|id| Evidence { source: "record", detail: id.to_string() }));
            evidence.extend(layer.listed_in.iter().map(|each| Evidence { source: "inventory", detail: record(each) }));
        }
        evidence.extend(claim.references().map(|reference| Evidence {
            source: if reference.controller == Some(true) { "controller" } else { "reference" },
            detail: format!("{}/{}, uid {}", reference.kind.to_lowercase(), reference.name, reference.uid),
        }));
        evidence.extend(claim.complaint().map(|detail| Evidence { source: "status", detail }));
        evidence
    }
}

impl Claim {
    /// The words in which the owner says that it cannot have the object, on one line.
    pub fn complaint(&self) -> Option<String> {
        Some(self.refusal.as_ref()?.quote.replace('\n', " "))
    }

    /// "Helm release a (shop): not marked, listed in secret/x (shop)".
    pub fn grounds(&self) -> String {
        let mut grounds = vec![if self.is_marked() { "marked" } else { "not marked" }.to_owned()];
        grounds.extend(self.controls().then(|| "controller".into()));
        grounds.extend(match self.layers.iter().flat_map(|layer| &layer.listed_in).next() {
            Some(holder) if self.owner.id().as_ref() == Some(&holder.id) => Some("listed".into()),
            Some(holder) => Some(format!("listed in {}", record(holder))),
            None if self.owner.installer.prunes_by_mark => None,
            None if self.listed == Truth::False => Some("not listed".into()),
            None => Some("no inventory seen".into()),
        });
        format!("{}: {}", self.owner, grounds.join(", "))
    }
}

fn record(holder: &Object) -> String {
    holder.label("status").map_or_else(|| holder.id.to_string(), |status| format!("{}, status {status}", holder.id))
}
