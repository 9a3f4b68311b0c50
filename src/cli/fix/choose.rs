//! From the arguments, or from the user's picks, to a goal.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use dialoguer::theme::ColorfulTheme;
use dialoguer::{MultiSelect, Select};

use super::Args;
use crate::cli::terminal;
use crate::cli::write::answered;
use crate::model::prose::{count, listing};
use crate::render::{self, printable};
use crate::rules::{Finding, Fix, Severity};
use crate::workflows::fix::Goal;

/// Whether the finding's fixes are worth trying before the goal is known.
pub fn may_be_meant(args: &Args, namespace: Option<&str>, finding: &Finding) -> bool {
    namespace.is_none_or(|namespace| finding.touches(namespace))
        && (!args.all || finding.severity == Severity::Error)
        && (args.ids.is_empty() || args.ids.iter().any(|id| is_called(finding, id)))
}

fn is_called(finding: &Finding, id: &str) -> bool {
    !id.is_empty() && finding.fingerprint.starts_with(&id.to_ascii_lowercase())
}

/// `None` if the user left a picker, or a finding has no fix; it has been said.
pub fn goal(args: &Args, namespace: Option<&str>, findings: &[Finding]) -> Result<Option<Goal>> {
    if args.all {
        return Ok(Some(Goal::Errors { namespace: namespace.map(str::to_owned) }));
    }
    let candidates: Vec<&Finding> = findings.iter().filter(|finding| may_be_meant(args, namespace, finding)).collect();
    let chosen = if args.ids.is_empty() {
        let Some(picked) = pick_findings(&candidates)? else { return Ok(None) };
        picked
    } else {
        args.ids.iter().map(|id| named(id, namespace, &candidates)).collect::<Result<_>>()?
    };
    let mut fixes = BTreeMap::new();
    for finding in chosen {
        if fixes.contains_key(&finding.fingerprint) {
            continue;
        }
        terminal::show(&render::findings::explanation(finding, render::Detail::Brief));
        let Some(fix) = choose_fix(args, finding)? else { return Ok(None) };
        fixes.insert(finding.fingerprint.clone(), fix.clone());
    }
    Ok(Some(Goal::Chosen(fixes)))
}

fn named<'a>(id: &str, namespace: Option<&str>, candidates: &[&'a Finding]) -> Result<&'a Finding> {
    let place = namespace.map(|namespace| format!(" in namespace {namespace}")).unwrap_or_default();
    match candidates.iter().filter(|finding| is_called(finding, id)).collect::<Vec<_>>().as_slice() {
        [] => bail!("no finding{place} has the id {id:?}: it may be fixed already; see `kubectl extguard check`"),
        [only] => Ok(only),
        several => bail!("{id:?} could be {}", listing(several.iter().map(|finding| &finding.id), 6)),
    }
}

fn pick_findings<'a>(candidates: &[&'a Finding]) -> Result<Option<Vec<&'a Finding>>> {
    let (fixable, others): (Vec<&Finding>, Vec<&Finding>) = candidates.iter().partition(|each| !each.fixes.is_empty());
    let (untried, others): (Vec<&Finding>, Vec<&Finding>) = others.into_iter().partition(|each| each.fixes_untried);
    if !untried.is_empty() {
        terminal::note(format!("{} more are not listed: name their ids, or narrow with -n.", untried.len()));
    }
    let troubles: Vec<&Finding> = others.into_iter().filter(|each| each.severity > Severity::Info).collect();
    if fixable.is_empty() && !troubles.is_empty() {
        troubles
            .iter()
            .for_each(|finding| terminal::show(&render::findings::explanation(finding, render::Detail::Brief)));
        terminal::note("extguard has no fix to offer.");
        return Ok(None);
    } else if !troubles.is_empty() {
        let ids = listing(troubles.iter().map(|finding| &finding.id), 6);
        terminal::note(format!("There is no fix for {ids}; `kubectl extguard check` has advice."));
    }
    if fixable.len() <= 1 {
        return Ok(Some(fixable));
    }
    let line = |each: &Finding| format!("{}  {}  {}   {}", each.severity.name(), each.rule, each.id, each.message);
    let lines = fixable.iter().enumerate().map(|(index, each)| (fitted(&line(each)), index == 0));
    let theme = ColorfulTheme::default();
    let picker = MultiSelect::with_theme(&theme).with_prompt("Choose findings (space selects, enter goes on)");
    let picked = answered(picker.items_checked(lines).max_length(15).report(false).interact_opt())?;
    let picked: Vec<&Finding> = picked.into_iter().flatten().filter_map(|index| fixable.get(index).copied()).collect();
    if picked.is_empty() {
        terminal::note("Nothing was chosen.");
    }
    Ok(Some(picked).filter(|picked| !picked.is_empty()))
}

fn choose_fix<'a>(args: &Args, finding: &'a Finding) -> Result<Option<&'a Fix>> {
    let (fixes, id) = (&finding.fixes, &finding.id);
    if fixes.is_empty() {
        terminal::note(format!("extguard has no fix to offer for {id}."));
        return Ok(None);
    }
    if let Some(option) = args.option {
        let Some(fix) = fixes.get(usize::from(option) - 1) else {
            bail!("{id} has {}, so there is no option {option}", count(fixes.len(), "fix"));
        };
        return Ok(Some(fix));
    }
    if fixes.len() == 1 {
        return Ok(fixes.first());
    }
    let line = |(index, fix): (usize, &Fix)| {
        let aid = if fix.cures { "" } else { ", first aid" };
        format!("{}. ({}{aid}) {}", index + 1, fix.proposal.safety.name(), fix.proposal.summary)
    };
    let lines: Vec<String> = fixes.iter().enumerate().map(line).collect();
    if args.write.yes || !terminal::is_interactive() {
        terminal::note("  Taking the first of these; --option N takes another:");
        lines.iter().for_each(|line| terminal::note(format!("    {line}")));
        return Ok(fixes.first());
    }
    let theme = ColorfulTheme::default();
    let picker = Select::with_theme(&theme).with_prompt("Choose a fix").items(lines.iter().map(|line| fitted(line)));
    let picked = answered(picker.default(0).report(false).interact_opt())?.and_then(|index| fixes.get(index));
    if picked.is_none() {
        terminal::note("Nothing was chosen.");
    }
    Ok(picked)
}

/// A picker cannot redraw a line that wraps.
fn fitted(line: &str) -> String {
    let width = console::Term::stderr().size_checked().map_or(120, |(_, columns)| usize::from(columns));
    console::truncate_str(&printable(line), width.saturating_sub(5).max(20), "…").into_owned()
}
