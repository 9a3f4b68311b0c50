//! Edits to a webhook configuration that its own program will undo, and the settings that would last instead.

use std::fmt;

use serde::Serialize;

use super::Context;
use crate::admission::programs::Installed;
use crate::model::ObjectRef;
use crate::packs::webhooks::{Field, Moment, Program};
use crate::plan::{Action, FieldPath, Segment, Step};

/// A write that will not last.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PutBack {
    /// What the program is called.
    pub by: String,
    pub object: ObjectRef,
    pub when: Moment,
    /// What to do instead, as a clause in the imperative. `None` if no setting is known.
    pub setting: Option<String>,
}

impl PutBack {
    /// `None` for a step that lasts, or is not meant to.
    pub fn of(context: &Context, step: &Step) -> Option<PutBack> {
        if matches!(step.action, Action::Open(_)) {
            return None;
        }
        PutBack::by(Installed::behind(context.view, context.packs, &step.target)?.program, step)
    }

    /// For a step that opens a webhook for a while: the program that would close it again meanwhile.
    pub fn of_opening(context: &Context, step: &Step) -> Option<PutBack> {
        if !matches!(step.action, Action::Open(_)) {
            return None;
        }
        let installed = Installed::behind(context.view, context.packs, &step.target).filter(Installed::is_running)?;
        PutBack::by(installed.program, step).filter(|put_back| put_back.when == Moment::AtOnce)
    }

    fn by(program: &Program, step: &Step) -> Option<PutBack> {
        let rewrites = program.rewrites.as_ref()?;
        let field = if step.action == Action::Delete {
            program.registers.then_some(Field::Other)?
        } else {
            fields_written(step).find(|field| rewrites.fields.is_empty() || rewrites.fields.contains(field))?
        };
        Some(PutBack {
            by: program.by.name.clone(),
            object: step.target.clone(),
            when: rewrites.when,
            setting: program.setting(field).map(str::to_owned),
        })
    }
}

/// "Kyverno will put this back as soon as it sees it; for a change that lasts, set …".
impl fmt::Display for PutBack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} will put this back {}; ", self.by, self.when.words())?;
        match &self.setting {
            Some(setting) => write!(f, "for a change that lasts, {setting}"),
            None => f.write_str("no setting is known that changes this"),
        }
    }
}

/// For an edit that no program undoes: the settings that keep it through the program's next upgrade.
pub fn settings_for<'a>(context: &Context<'a>, step: &Step) -> Vec<&'a str> {
    let Some(installed) = Installed::behind(context.view, context.packs, &step.target) else { return Vec::new() };
    fields_written(step).filter_map(|field| installed.program.setting(field)).collect()
}

/// The fields of webhooks' entries that the step changes.
fn fields_written(step: &Step) -> impl Iterator<Item = Field> {
    let changes = step.changes().iter().filter(|change| change.before != change.after);
    let in_webhooks = changes.filter(|change| change.path.0.starts_with(&FieldPath::of("webhooks").0));
    in_webhooks.map(|change| match change.path.0.get(2) {
        Some(Segment::Key(key)) => Field::named(key),
        _ => Field::Other,
    })
}
