//! Claims on objects, and the single-owner policies.

use std::collections::BTreeSet;

use console::style;
use serde::Serialize;

use super::{Detail, Table, printable};
use crate::model::prose::listing;
use crate::ownership::policy::{self, Mode};
use crate::ownership::{Standing, Verdict};
use crate::report::owners::{Claimant, Claimed, Doubt, Listing};

/// As [`table`], without the namespaces if only one is listed.
pub fn listing_table(listing: &Listing, detail: Detail) -> Table {
    let mut table = table(&listing.objects, detail);
    if listing.namespace.is_some() {
        table.hide(&["NAMESPACE"]);
    }
    table
}

/// One row for each object. Owners are written as `--owner` and `--to` take them.
pub fn table(objects: &[Claimed], detail: Detail) -> Table {
    let mut table = Table::new(&["NAMESPACE", "NAME", "STATUS", "OWNERS", "EVIDENCE"]);
    for claimed in objects {
        table.row([
            claimed.object.namespace.to_string(),
            claimed.object.type_and_name(),
            claimed.verdict.name().to_owned(),
            owners(claimed, detail).join(","),
            kinds_of_evidence(claimed).join(","),
        ]);
    }
    if detail == Detail::Brief {
        table.hide(&["EVIDENCE"]);
    }
    table
}

/// A brief row leaves out the owners whose marks were only copied, unless it has no others.
fn owners(claimed: &Claimed, detail: Detail) -> Vec<String> {
    let has_own =
        claimed.controller.is_some() || claimed.claims.iter().any(|each| each.standing != Standing::Inherited);
    let mut owners = Vec::new();
    for claim in &claimed.claims {
        if claim.standing != Standing::Inherited || detail == Detail::Wide || !has_own {
            owners.push(claim.owner.handle());
        }
    }
    owners.extend(claimed.controller.iter().map(|id| format!("{}/{}", id.kind, id.name)));
    owners
}

fn kinds_of_evidence(claimed: &Claimed) -> Vec<String> {
    let mut kinds = Vec::new();
    for claim in &claimed.claims {
        let sources: BTreeSet<&str> = claim.evidence.iter().map(|each| each.source).collect();
        kinds.push(Vec::from_iter(sources).join("+"));
    }
    if claimed.controller.is_some() {
        kinds.push("controller".into());
    }
    kinds
}

/// Every claimant of one object, and its evidence.
pub fn describe(claimed: &Claimed) -> String {
    let status = style(claimed.verdict.name()).bold();
    let (status, meaning) = match claimed.verdict {
        Verdict::Unowned => (status, ": no mark, inventory or controller names it"),
        Verdict::Owned => (status.green(), ""),
        Verdict::Unknown => (status.yellow(), ": it has several marks, and no inventory says which are current"),
        Verdict::Stale => (status.yellow(), ": a mark was left behind"),
        Verdict::Blocked => (status.red(), ": an installer that cannot take it waits for it"),
        Verdict::Disputed => (status.red(), ": its marks, controller and inventories do not name one owner"),
        Verdict::Contested => (status.red(), ": several inventories list it"),
    };
    let mut text = format!("{}   {status}{meaning}\n", style(printable(&claimed.object)).bold());
    for claim in &claimed.claims {
        text += &describe_claim(claim);
    }
    if let Some(controller) = &claimed.controller {
        text += &format!("  {}   controller\n", style(printable(controller)).bold());
        text += &line("reference", "metadata.ownerReferences, controller: true");
    }
    text
}

fn describe_claim(claim: &Claimant) -> String {
    let mut text = format!("  {}", style(printable(&claim.owner)).bold());
    if !claim.through.is_empty() {
        text += &printable(format!(", through {}", listing(&claim.through, 3)));
    }
    text += &format!("   {}\n", claim.standing.name());
    for evidence in &claim.evidence {
        text += &line(evidence.source, &evidence.detail);
    }
    if let Some(doubt) = claim.doubt {
        text += &line("note", words_for(doubt));
    }
    for effect in &claim.effects {
        text += &line("effect", effect);
    }
    text
}

fn line(label: &str, detail: &str) -> String {
    format!("    {label:<11} {}\n", printable(detail))
}

fn words_for(doubt: Doubt) -> &'static str {
    match doubt {
        Doubt::MarkWasCopied => "copied from the object that this one was made for",
        Doubt::OwnerGone => "this owner does not exist",
        Doubt::OwnerUnseen => "this owner was not seen; it may exist all the same",
        Doubt::NotListed => "its inventory does not list the object",
        Doubt::InventoryUnseen => "no inventory of this owner was seen",
        Doubt::NotMarked => "the object does not bear its mark",
    }
}

#[derive(Serialize)]
pub struct Policies {
    pub policies: Vec<policy::Status>,
}

pub fn policies(policies: &[policy::Status]) -> String {
    let mut table = Table::new(&["NAME", "LABEL", "MODE", "ENFORCED", "NOTE"]);
    for policy in policies {
        let enforced = policy.enforced.map_or("unknown", |is| if is { "yes" } else { "no" });
        table.row([policy.name.as_str(), &policy.label, policy.mode.map_or("", Mode::name), enforced, &policy.note]);
    }
    table.render(true)
}
