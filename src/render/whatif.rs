//! A maintenance, for people.

use console::{StyledObject, style};

use super::coldstart::objects;
use super::{Detail, findings, printable};
use crate::model::ObjectRef;
use crate::model::prose::{count, listing};
use crate::report::whatif::Prediction;
use crate::waits::disruption::{Finishes, Loss};

/// How much is shown without `-o wide`.
const MAX_NAMED: usize = 6;
const MAX_FINDINGS: usize = 5;

pub fn prediction(prediction: &Prediction, detail: Detail) -> String {
    let limit = |most: usize| if detail == Detail::Wide { usize::MAX } else { most };
    let mut text = headline(prediction) + "\n";
    for line in &prediction.unknown {
        text += &format!("  {}\n", printable(line));
    }

    let list =
        |title: StyledObject<&str>, ids: Vec<ObjectRef>, noun: &str| objects(title, &ids, noun, limit(MAX_NAMED));
    let mut lists = String::new();
    if prediction.finishes.is_some() || detail == Detail::Wide {
        lists += &list(style("Never leaves").red(), prediction.held.clone(), "pod");
    }
    for (title, workloads) in [
        (style("Down").red(), &prediction.down),
        (style("At risk").yellow(), &prediction.at_risk),
        (style("Degraded").yellow(), &prediction.degraded),
        (style("Down for a while").cyan(), &prediction.interrupted),
    ] {
        lists += &list(title, workloads.iter().cloned().collect(), "workload");
    }
    if detail == Detail::Wide {
        lists += &list(style("Down already"), prediction.already_down.iter().cloned().collect(), "workload");
    }
    lists += &losses(&prediction.losses, limit(MAX_NAMED));
    if !lists.is_empty() {
        text += &format!("\n{lists}");
    }

    for finding in prediction.findings.iter().take(limit(MAX_FINDINGS)) {
        text += &format!("\n{}", findings::explanation(finding, detail));
    }
    if let Some(more) = prediction.findings.len().checked_sub(limit(MAX_FINDINGS)).filter(|more| *more > 0) {
        text += &format!("\n… and {}; -o wide shows all\n", count(more, "more finding"));
    }
    for note in &prediction.notes {
        text += &format!("\n{}\n", printable(note));
    }
    text
}

fn headline(prediction: &Prediction) -> String {
    let mut nodes = match prediction.nodes.as_slice() {
        [only] => only.to_string(),
        several => count(several.len(), "node"),
    };
    if prediction.one_by_one && prediction.nodes.len() > 1 {
        nodes += ", one by one,";
    }
    let at = match &prediction.sticks_at {
        Some(node) if prediction.nodes.len() > 1 => format!(" at {node}"),
        _ => String::new(),
    };
    let (down, at_risk) = (prediction.down.len(), prediction.at_risk.len());
    let harm = match (down, at_risk) {
        (0, 0) => "nothing would stay down".to_owned(),
        (0, _) => format!("{} might stay down", count(at_risk, "workload")),
        _ => format!("{} would stay down", count(down, "workload")),
    };
    let is_unjudged = !prediction.unknown.is_empty() && down + at_risk == 0;
    let sentence = match prediction.finishes {
        Some(Finishes::Yes) => {
            format!("Draining {nodes} would finish, {} {harm}", if down + at_risk > 0 { "but" } else { "and" })
        }
        Some(Finishes::No) => format!("Draining {nodes} would stick{at}"),
        Some(Finishes::Unknown) if prediction.sticks_at.is_some() => format!("Draining {nodes} might stick{at}"),
        Some(Finishes::Unknown) => format!("Draining {nodes} could not be judged for certain"),
        None if is_unjudged => format!("Losing {nodes} could not be judged for certain"),
        None => format!("After the loss of {nodes}, {harm}"),
    };
    let word = if prediction.finishes == Some(Finishes::No) {
        style("stuck").red()
    } else if down > 0 {
        style("outage").red()
    } else if !prediction.unknown.is_empty() {
        style("unknown").yellow()
    } else if at_risk > 0 {
        style("at risk").yellow()
    } else if !prediction.degraded.is_empty() {
        style("degraded").yellow()
    } else {
        style("ok").green()
    };
    format!("{}  {}", word.bold(), printable(sentence))
}

/// Pods and volumes come first. Nearly every cluster has scratch folders.
fn losses(losses: &[Loss], most: usize) -> String {
    let mut lines: Vec<String> = Vec::new();
    for loss in losses {
        if !loss.is_replaced {
            lines.push(format!("{}, which nothing would create again", loss.pod));
        }
        lines.extend(loss.local_volumes.iter().map(|volume| format!("{volume}, on the node's own disk")));
    }
    let with_scratch = losses.iter().filter(|loss| !loss.empty_dirs.is_empty());
    lines.extend(with_scratch.map(|loss| format!("emptyDir {} of {}", listing(&loss.empty_dirs, 2), loss.pod)));
    if lines.is_empty() {
        return String::new();
    }
    let mut text = format!("{}:\n", style("Lost with the move").yellow().bold());
    for line in lines.iter().take(most) {
        text += &format!("  {}\n", printable(line));
    }
    if lines.len() > most {
        text += &format!("  … and {} more; -o wide lists all\n", lines.len() - most);
    }
    text
}
