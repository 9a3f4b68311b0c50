//! Why a teardown is refused, and what may hold it though it is not.

use std::collections::BTreeSet;

use super::{MAX_LINES, indented, names, unseen};
use crate::cluster_api::teardown::{Objection, Usage};
use crate::model::prose::{count, kubectl};
use crate::model::{ObjectRef, Text};
use crate::render::why::{dependents, hazards, text};
use crate::render::{Detail, printable, tree};
use crate::waits::Root;
use crate::waits::deletion::{Denial, Dependent, Refusal, Sweep, Teardown, WayOut};

pub fn refusal(teardown: &Teardown, refusal: &Refusal, detail: Detail) -> String {
    let mut lines = Vec::new();
    match refusal {
        Refusal::BeyondRequest => {
            if !teardown.dependents.is_empty() {
                lines.push("Refused, and nothing was deleted: these must go first, and were not named.".to_owned());
                lines.extend(dependents(&teardown.dependents, detail == Detail::Wide));
                lines.extend(ways_past_dependents(&teardown.dependents));
            }
            if !teardown.sweeps.is_empty() {
                lines.push("Refused, and nothing was deleted: installers would prune what was not named.".to_owned());
                lines.extend(teardown.sweeps.iter().flat_map(|each| indented(sweep(each, detail))));
                lines.push("Let them go first, or add --include-dependents to delete all of that too.".to_owned());
            }
        }
        Refusal::InUse => {
            lines.push("Refused, and nothing was deleted: these are still in use.".to_owned());
            lines.extend(indented(teardown.objections.iter().map(objection).collect()));
            lines.push("`kubectl extguard extensions describe NAME` shows by whom; --force goes ahead.".to_owned());
        }
        Refusal::Unseen => {
            lines.push("Refused, and nothing was deleted: some of what would go could not be read.".to_owned());
            let hiding = teardown.unseen.iter().filter(|each| each.what.hides_a_loss());
            lines.extend(indented(hiding.map(unseen).map(printable).collect()));
            lines.push("Try again with the right to list them, or add --allow-gaps to delete them unseen.".to_owned());
        }
        Refusal::WouldHang => {
            let heading = "Refused, and nothing was deleted: it would hang in any order.";
            lines
                .extend(hazards(heading, &teardown.certain_hangs(), detail == Detail::Wide).lines().map(str::to_owned));
            lines.push("Mend that first. --force begins all the same, and stops at the wave that hangs.".to_owned());
        }
        Refusal::NoOrder => {
            lines.push("Refused, and nothing was deleted: no order works, since each of these must go first.".into());
            lines.extend(teardown.cycles.iter().take(1).flat_map(|cycle| indented(tree::draw(cycle))));
        }
        Refusal::Denied(denials) => {
            lines.push("Refused: the server would not let these go, so nothing was deleted.".to_owned());
            lines.extend(denials.iter().flat_map(|each| indented(denial(each))));
        }
    }
    text(lines)
}

fn ways_past_dependents(dependents: &[Dependent]) -> Vec<String> {
    let webhooks: BTreeSet<(&ObjectRef, &Text)> =
        dependents.iter().filter_map(|each| Some((&each.object, each.webhook.as_ref()?))).collect();
    let mut lines = Vec::new();
    for (configuration, name) in webhooks {
        let line = format!("Remove only webhook {name} from {configuration}: its other webhooks are still in use.");
        lines.push(printable(line));
    }
    let last = if lines.is_empty() {
        "Delete them yourself, or add --include-dependents."
    } else if dependents.iter().all(|each| each.webhook.is_some()) {
        "--include-dependents does just that."
    } else {
        "Do that and delete the others yourself, or add --include-dependents."
    };
    lines.push(last.to_owned());
    lines
}

fn sweep(sweep: &Sweep, detail: Detail) -> Vec<String> {
    let installer = &sweep.installer;
    let mut lines = Vec::new();
    if sweep.elsewhere {
        lines.push(printable(format!("{installer} prunes what it installed in another cluster")));
    }
    if !sweep.outside.is_empty() {
        let amount = count(sweep.outside.len(), "object");
        lines.push(printable(format!("{installer} takes {amount} outside the request with it")));
        let detail = if sweep.outside.len() <= MAX_LINES { Detail::Wide } else { detail };
        lines.extend(indented(names(&Vec::from_iter(&sweep.outside), "", detail)));
    }
    if let Some((verb, flags)) = sweep.let_go.split_first() {
        let flags: Vec<&str> = flags.iter().map(String::as_str).collect();
        lines.push(printable(format!("  To make it let go: {}", kubectl(verb, installer, &flags))));
    }
    lines.extend(sweep.advice.iter().map(|advice| printable(format!("  {advice}"))));
    lines
}

fn objection(objection: &Objection) -> String {
    let usage = match objection.usage {
        Usage::NamesHandlers => "names its handlers",
        Usage::AwaitsHook => "waits for its hook",
    };
    printable(format!("{}: {} {usage}", objection.config, objection.user))
}

fn denial(denial: &Denial) -> Vec<String> {
    let mut lines = vec![format!("{}: {}", denial.object, denial.reason)];
    match &denial.way_out {
        Some(WayOut::Confirm(annotation)) => {
            let command = kubectl("annotate", &denial.object, &[&format!("{annotation}=true")]);
            lines.push(format!("  If it is meant to go, confirm that yourself: {command}"));
        }
        Some(WayOut::Force) => lines.push("  If that ends once it is empty, --force goes ahead.".to_owned()),
        None => {}
    }
    lines.iter().map(printable).collect()
}

/// What would hold a plain `kubectl delete`, and does not hold the waves.
pub fn avoided_hazards(teardown: &Teardown, detail: Detail) -> String {
    let mut avoided: Vec<&Root> = teardown.hazards.iter().filter(|root| teardown.avoids(root)).collect();
    avoided.sort_by_key(|root| !root.is_cured_by_order());
    hazards("warning: plain kubectl delete would hang or fail here", &avoided, detail == Detail::Wide)
}

pub fn lasting_hazards(teardown: &Teardown, detail: Detail) -> String {
    let mut lasting: Vec<&Root> = teardown.hazards.iter().filter(|root| !teardown.avoids(root)).collect();
    if matches!(teardown.refusal, Some(Refusal::WouldHang)) {
        // The refusal names those.
        let certain: Vec<&Root> = teardown.certain_hangs();
        lasting.retain(|root| !certain.iter().any(|each| std::ptr::eq(*each, *root)));
    }
    hazards("warning: these may hang in any order", &lasting, detail == Detail::Wide)
}
