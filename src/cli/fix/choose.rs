//! From the arguments, or from the user's picks, to a goal.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use super::Args;
use crate::cli::prompt::Picker;
use crate::cli::terminal;
use crate::model::prose::{count, listing};
use crate::render;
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
        if args.option.is_some() && terminal::is_interactive() {
            // Whoever knows the option has read the finding, and the screen is needed for the diff.
            terminal::show(&(render::findings::headline(finding) + "\n"));
        } else {
            terminal::show(&render::findings::explanation(finding, render::Detail::Brief));
        }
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
    let mut picker = Picker::new("Choose findings").with_headers(&["ID", "SEVERITY", "RULE", "MESSAGE"]);
    for each in fixable {
        picker.row(each, [&each.id, each.severity.name(), each.rule, &each.message]);
    }
    let picked = picker.several()?;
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
    if args.write.yes || !terminal::is_interactive() {
        terminal::note("  Taking the first of these; --option N takes another:");
        for (fix, number) in fixes.iter().zip(1..) {
            terminal::note(format!("    {number}. {}", render::findings::option(fix)));
        }
        return Ok(fixes.first());
    }
    let mut picker = Picker::new("Choose a fix");
    for (fix, number) in fixes.iter().zip(1..) {
        picker.row(fix, [format!("{number}"), render::findings::option(fix)]);
    }
    let picked = picker.one()?;
    if picked.is_none() {
        terminal::note("Nothing was chosen.");
    }
    Ok(picked)
}
