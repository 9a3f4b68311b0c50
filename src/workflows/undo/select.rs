//! Which run `undo` means, and whether it may be undone here.

use super::{Error, Extent};
use crate::apply::journal::{ClusterId, Listing, Run};
use crate::model::prose::listing;

pub enum Selection<'a> {
    Run(&'a Run),
    Nothing(String),
    Refuse(String),
}

/// The run whose id is `text`, or begins or ends with it.
pub fn named<'a>(journals: &'a Listing, text: &str) -> Result<&'a Run, Error> {
    let is_meant = |id: &str| !text.is_empty() && (id.starts_with(text) || id.ends_with(text));
    if let Some(run) = journals.runs.iter().find(|run| run.header.id == text) {
        return Ok(run);
    } else if let Some((_, why)) = journals.unreadable.iter().find(|(id, _)| is_meant(id)) {
        return Err(Error::Journal(why.clone()));
    }
    match journals.runs.iter().filter(|run| is_meant(&run.header.id)).collect::<Vec<_>>().as_slice() {
        [] => Err(Error::Invalid(format!("there is no run {text:?}; `kubectl extguard history` lists them"))),
        [only] => Ok(only),
        several => {
            Err(Error::Invalid(format!("{text:?} could be {}", listing(several.iter().map(|run| &run.header.id), 4))))
        }
    }
}

/// Whether the run has made a change that has not been taken back.
pub fn has_effect(run: &Run) -> bool {
    run.header.undoes.is_none() && run.undone != Some(true) && run.lasting().next().is_some()
}

/// The last run on the same cluster that came earlier and can be undone.
pub fn before<'a>(all: &'a [Run], run: &Run) -> Option<&'a Run> {
    let earlier = all.iter().take_while(|each| each.header.id != run.header.id);
    earlier
        .filter(|each| has_effect(each) && each.header.undoable && each.header.cluster.is(&run.header.cluster))
        .last()
}

/// Without a name, the last run that is still in force, on whatever cluster: with the wrong context, taking this
/// cluster's last run instead would undo something that the user is not thinking of.
pub fn select<'a>(
    journals: &'a Listing,
    name: Option<&str>,
    extent: Extent,
    here: &ClusterId,
) -> Result<Selection<'a>, Error> {
    let close_only = extent == Extent::Openings;
    let is_open = |run: &Run| run.left_open().next().is_some();
    let is_in_force = |run: &&Run| if close_only { is_open(run) } else { has_effect(run) };
    let last = journals.runs.iter().rfind(is_in_force);
    let is_later = |id: &String| last.is_none_or(|run| *id > run.header.id);
    let run = match (name, journals.unreadable.iter().rfind(|(id, _)| is_later(id)), last) {
        (Some(name), ..) => named(journals, name)?,
        (None, Some((_, why)), _) => {
            return Err(Error::Journal(format!("the last run may be one that cannot be read, so name a run. {why}")));
        }
        (None, None, Some(last)) => last,
        (None, None, None) if close_only => return Ok(Selection::Nothing("Nothing is left open.".into())),
        (None, None, None) => return Ok(Selection::Nothing("There is no run to undo.".into())),
    };
    let (id, there) = (&run.header.id, &run.header.cluster);
    let refusal = if !there.is(here) {
        let (context, server) = (&there.context, &there.server);
        format!("run {id} was on another cluster (context {context}, {server}) than that of context {}.", here.context)
    } else if run.running {
        format!("run {id} is still running.")
    } else if !run.header.undoable && !is_open(run) && !close_only {
        format!("run {id} has no undo: {}.", run.header.summary)
    } else if run.undone == Some(true) && !is_open(run) {
        return Ok(Selection::Nothing(format!("Run {id} is already undone.")));
    } else {
        return Ok(Selection::Run(run));
    };
    if name.is_some() {
        return Ok(Selection::Refuse(refusal));
    }
    let mut others = journals.runs.iter().filter(is_in_force);
    let other = others.rfind(|run| run.header.undoable && !run.running && run.header.cluster.is(here));
    let hint =
        other.map(|run| format!(" The last run that can be undone here is {}: {}", run.header.id, run.header.summary));
    Ok(Selection::Refuse(refusal + &hint.unwrap_or_default()))
}
