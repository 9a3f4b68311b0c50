//! Claims on objects, and the single-owner policies.

use std::collections::BTreeSet;

use console::style;
use serde::Serialize;

use super::{Table, printable};
use crate::model::prose::listing;
use crate::model::{Gap, ObjectRef, Truth};
use crate::ownership::policy::{self, Mode};
use crate::ownership::{Case, Claim, Evidence, Owner, Standing, Verdict};

#[derive(Serialize)]
pub struct Listing<'a> {
    pub objects: Vec<Claimed<'a>>,
    pub gaps: &'a BTreeSet<Gap>,
}

#[derive(Serialize)]
pub struct Shown<'a> {
    #[serde(flatten)]
    pub claimed: Claimed<'a>,
    pub gaps: &'a BTreeSet<Gap>,
}

#[derive(Serialize)]
pub struct Claimed<'a> {
    object: &'a ObjectRef,
    verdict: &'static str,
    claims: Vec<Claimant<'a>>,
    controller: Option<&'a ObjectRef>,
}

#[derive(Serialize)]
struct Claimant<'a> {
    owner: &'a Owner,
    through: Vec<&'a Owner>,
    standing: &'static str,
    exists: Option<bool>,
    listed: Option<bool>,
    evidence: Vec<Evidence>,
}

impl<'a> From<&'a Case> for Claimed<'a> {
    fn from(case: &'a Case) -> Claimed<'a> {
        let known = |truth: Truth| (truth != Truth::Unknown).then_some(truth == Truth::True);
        let claims = case.claims.iter().map(|claim| Claimant {
            owner: &claim.owner,
            through: claim.owners().skip(1).collect(),
            standing: standing(claim),
            exists: known(claim.exists),
            listed: known(claim.listed),
            evidence: case.evidence(claim),
        });
        Claimed {
            object: &case.id,
            verdict: verdict(case),
            claims: claims.collect(),
            controller: case.controller.as_ref(),
        }
    }
}

fn verdict(case: &Case) -> &'static str {
    match case.verdict {
        Verdict::Unowned => "unowned",
        Verdict::Owned => "owned",
        Verdict::Unknown => "unknown",
        Verdict::Stale => "stale",
        Verdict::Disputed | Verdict::Contested => "conflict",
    }
}

fn standing(claim: &Claim) -> &'static str {
    match claim.standing {
        Standing::Owner => "owner",
        Standing::Contender => "contender",
        Standing::Stale => "stale",
        Standing::Inherited => "inherited",
        Standing::Shared => "shared",
    }
}

/// One row for each object. Owners are written as `--owner` and `--to` take them.
pub fn table(cases: &[Case], namespaces: bool, wide: bool, headers: bool) -> String {
    let shown = |index: usize| (index > 0 || namespaces) && (index < 4 || wide);
    fn pick<T>(cells: [T; 5], shown: impl Fn(usize) -> bool) -> Vec<T> {
        cells.into_iter().enumerate().filter(|(index, _)| shown(*index)).map(|(_, cell)| cell).collect()
    }
    let mut table = Table::new(&pick(["NAMESPACE", "NAME", "STATUS", "OWNERS", "EVIDENCE"], shown));
    for case in cases {
        let claims = || case.claims.iter().filter(|claim| wide || claim.standing != Standing::Inherited);
        let mut owners: Vec<String> = claims().map(|claim| claim.owner.handle()).collect();
        owners.extend(case.controller.iter().map(|id| format!("{}/{}", id.kind, id.name)));
        if owners.is_empty() {
            owners.extend(case.claims.iter().map(|claim| claim.owner.handle()));
        }
        let sources = claims().filter(|_| wide).map(|claim| {
            let sources: BTreeSet<&str> = case.evidence(claim).iter().map(|each| each.source).collect();
            Vec::from_iter(sources).join("+")
        });
        let sources: Vec<String> = sources.chain(case.controller.iter().map(|_| "controller".into())).collect();
        let (namespace, name) = (case.id.namespace.to_string(), case.id.type_and_name());
        table.row(pick([namespace, name, verdict(case).into(), owners.join(","), sources.join(",")], shown));
    }
    table.render(headers)
}

/// Every claimant of one object, and its evidence.
pub fn describe(case: &Case) -> String {
    let status = style(verdict(case)).bold();
    let (status, meaning) = match case.verdict {
        Verdict::Unowned => (status, ": no mark, inventory or controller names it"),
        Verdict::Owned => (status.green(), ""),
        Verdict::Unknown => (status.yellow(), ": it has several marks, and no inventory says which are current"),
        Verdict::Stale => (status.yellow(), ": a mark was left behind"),
        Verdict::Disputed => (status.red(), ": its marks, controller and inventories do not name one owner"),
        Verdict::Contested => (status.red(), ": several inventories list it"),
    };
    let mut text = format!("{}   {status}{meaning}\n", style(printable(&case.id)).bold());
    let line = |label: &str, detail: &str| format!("    {label:<11} {}\n", printable(detail));
    for claim in &case.claims {
        let through: Vec<&Owner> = claim.owners().skip(1).collect();
        let through = if through.is_empty() { String::new() } else { format!(", through {}", listing(through, 3)) };
        text += &format!("  {}{}   {}\n", style(printable(&claim.owner)).bold(), printable(through), standing(claim));
        text.extend(case.evidence(claim).iter().map(|each| line(each.source, &each.detail)));
        text.extend(doubt(claim).map(|doubt| line("note", doubt)));
        if claim.standing == Standing::Contender && claim.holds() {
            text.extend(claim.effects("it").iter().map(|effect| line("effect", effect)));
        }
    }
    if let Some(controller) = &case.controller {
        text += &format!("  {}   controller\n", style(printable(controller)).bold());
        text += &line("reference", "metadata.ownerReferences, controller: true");
    }
    text
}

fn doubt(claim: &Claim) -> Option<&'static str> {
    match (claim.standing, claim.exists, claim.listed) {
        (Standing::Inherited, ..) => Some("copied from the object that this one was made for"),
        (Standing::Shared, ..) => None,
        (_, Truth::False, _) => Some("this owner does not exist"),
        (_, Truth::Unknown, _) => Some("this owner was not seen; it may exist all the same"),
        _ if claim.owner.installer.prunes_by_mark => None,
        (_, _, Truth::False) => Some("its inventory does not list the object"),
        (_, _, Truth::Unknown) => Some("no inventory of this owner was seen"),
        (_, _, Truth::True) if !claim.is_marked() => Some("the object does not bear its mark"),
        (_, _, Truth::True) => None,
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
