//! What `delete` says before it writes.

use anyhow::Result;
use console::style;
use serde::Serialize;

use super::{Args, Outlook, waves};
use crate::cli::session::Session;
use crate::cli::terminal;
use crate::cli::write::Mode;
use crate::graph::Link;
use crate::model::{ObjectRef, Snapshot};
use crate::plan::{Action, Plan, State, Step};
use crate::render::{self, Format, printable, tree};
use crate::waits::deletion::{Dependent, Root, Teardown};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a> {
    refused: bool,
    waves: Vec<Vec<&'a ObjectRef>>,
    dependents: Vec<&'a Dependent>,
    taken: Vec<Taken<'a>>,
    cycles: &'a [Vec<Link>],
    /// What would hold a plain `kubectl delete`.
    warnings: &'a [Root],
}

#[derive(Serialize)]
struct Taken<'a> {
    with: &'a ObjectRef,
    objects: &'a [ObjectRef],
}

/// Why the waves must not be run.
pub fn refusal(teardown: &Teardown, args: &Args) -> Option<String> {
    let wide = args.write.output == Format::Wide;
    let lines: Vec<String> = if !teardown.dependents.is_empty() && !args.include_dependents {
        let head = "Refused, and nothing was deleted: these must go first, and were not named.".to_owned();
        let tail = "Delete them yourself, or add --include-dependents.".to_owned();
        [head].into_iter().chain(render::why::dependents(&teardown.dependents, wide)).chain([tail]).collect()
    } else if !teardown.objections.is_empty() && !args.force {
        let head = "Refused, and nothing was deleted: these are still in use.".to_owned();
        let tail = "`kubectl extguard extensions describe NAME` shows by whom; --force goes ahead.".to_owned();
        let objections = teardown.objections.iter().map(|line| printable(format!("  {line}")));
        [head].into_iter().chain(objections).chain([tail]).collect()
    } else {
        let drawn = tree::draw(teardown.cycles.first()?).into_iter().map(|line| format!("  {line}"));
        ["Refused, and nothing was deleted: no order works, since each of these must go first.".to_owned()]
            .into_iter()
            .chain(drawn)
            .collect()
    };
    Some(lines.join("\n") + "\n")
}

pub fn show(
    args: &Args,
    session: &Session,
    mode: Mode,
    snapshot: &Snapshot,
    outlook: &Outlook,
    refused: bool,
) -> Result<()> {
    let (teardown, wide) = (&outlook.teardown, args.write.output == Format::Wide);
    let waves = teardown.waves.iter().filter(|_| !refused);
    let waves: Vec<Vec<&ObjectRef>> = waves.map(|wave| wave.objects().map(|object| &object.id).collect()).collect();
    let (cured, lasting): (Vec<&Root>, Vec<&Root>) = outlook.hazards.iter().partition(|root| root.is_cured_by_order());
    // A refusal for a dependent's sake is no obstacle once that dependent is included.
    let is_included = |root: &&Root| {
        teardown
            .dependents
            .iter()
            .any(|each| root.objects.first() == Some(&each.object) && root.holds.contains(&each.of))
    };
    let (included, lasting): (Vec<&Root>, Vec<&Root>) = lasting.into_iter().partition(is_included);
    let mut warnings = String::new();
    if mode != Mode::Write {
        warnings += &render::why::hazards(
            "warning: plain kubectl delete would hang or fail here",
            &[cured, included].concat(),
            wide,
        );
    }
    warnings += &render::why::hazards("warning: these may hang in any order", &lasting, wide);

    let has_waves = !waves.is_empty();
    match args.write.output {
        Format::Json | Format::Yaml => {
            let document = Document {
                refused,
                waves,
                dependents: teardown.dependents.iter().chain(&teardown.doubts).collect(),
                taken: teardown.taken.iter().map(|(with, objects)| Taken { with, objects }).collect(),
                cycles: &teardown.cycles,
                warnings: &outlook.hazards,
            };
            terminal::print(&render::document(args.write.output, "Teardown", &document)?)?;
        }
        Format::Name => terminal::print(&render::names(waves.into_iter().flatten()))?,
        Format::Table | Format::Wide => {}
    }
    // Whatever a program is told, a person has to see what is really deleted.
    if has_waves && (args.write.output.is_for_people() || mode == Mode::Write) {
        let context = session.cluster().map(|cluster| style(printable(cluster.context_name())).cyan().bold());
        let text = context.map_or(String::new(), |name| format!("In context {name}:\n"))
            + &render::why::teardown(teardown, wide);
        match mode {
            Mode::Write => terminal::show(&text),
            Mode::Script => terminal::print(&script(snapshot, teardown, &text))?,
            _ => terminal::print(&text)?,
        }
    }
    terminal::show(&warnings);
    Ok(())
}

/// The preview as comments, and the waves as kubectl commands.
fn script(snapshot: &Snapshot, teardown: &Teardown, preview: &str) -> String {
    let plans: Vec<Plan> = teardown
        .waves
        .iter()
        .map(|wave| {
            let mut plan = waves::plan(wave);
            plan.steps.extend(wave.objects().map(|object| Step::on(object, Action::Wait(State::Gone))));
            plan
        })
        .collect();
    render::plan::script(preview, &render::plan::commands(snapshot, &plans))
}
