//! Marks the fixes that a webhook configuration's own program will undo, and says what would last instead.

use std::collections::BTreeMap;

use crate::plan::Action;
use crate::rules::put_back::{self, PutBack};
use crate::rules::{Context, Fix, Preference};

/// A finding's advice names so many settings of one program.
const MAX_SETTINGS: usize = 2;

/// A fix that will be put back is first aid at best: it ranks behind those that last, and `fix --all` leaves it.
pub fn judge(context: &Context, fix: &mut Fix) {
    let mut notes = Vec::new();
    for step in &fix.proposal.plan.steps {
        if let Some(put_back) = PutBack::of(context, step) {
            notes.push(put_back.to_string());
            fix.put_back.push(put_back);
        } else if let Some(PutBack { by, .. }) = PutBack::of_opening(context, step) {
            notes.push(format!("{by} is running, and may close {} again before that has helped", step.target));
        } else if matches!(step.action, Action::Edit(_)) {
            let settings = put_back::settings_for(context, step);
            notes.extend(settings.iter().map(|setting| format!("to keep this through an upgrade, {setting}")));
        }
    }
    fix.proposal.note(notes);
    if !fix.put_back.is_empty() {
        fix.cures = false;
        fix.cost.fleeting = true;
        fix.cost.preference = fix.cost.preference.max(Preference::Fallback);
    }
}

/// One sentence for each program that would put one of the fixes back.
pub fn advice(fixes: &[Fix]) -> Vec<String> {
    let mut by_program: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for put_back in fixes.iter().flat_map(|fix| &fix.put_back) {
        let settings = by_program.entry(&put_back.by).or_default();
        if let Some(setting) = put_back.setting.as_deref()
            && !settings.contains(&setting)
            && settings.len() < MAX_SETTINGS
        {
            settings.push(setting);
        }
    }
    let mut advice = Vec::new();
    for (program, settings) in by_program {
        let lead = format!("An edit to its webhooks does not last, since {program} puts it back");
        advice.push(if settings.is_empty() {
            format!("{lead}.")
        } else {
            format!("{lead}. It can end an outage for now; to make the change last, {}.", settings.join("; or "))
        });
    }
    advice
}
