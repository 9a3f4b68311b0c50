//! A teardown as a script of kubectl commands.

use super::departure;
use crate::model::prose::{kubectl, shell};
use crate::model::{ObjectRef, Snapshot};
use crate::plan::{Action, Plan, State, Step};
use crate::render::{plan, printable};
use crate::waits::deletion::{Departure, Teardown};

/// The preview as comments, and the waves as kubectl commands. Like a live run, it stops at a wave that does not go.
pub fn script(snapshot: &Snapshot, teardown: &Teardown, preview: &str) -> String {
    let mut plans: Vec<Plan> = Vec::new();
    for wave in &teardown.waves {
        plans.extend(wave.plans());
        plans.push(Plan::of(wave.objects().map(|object| Step::on(object, Action::Wait(State::Gone)))));
    }
    let mut commands: Vec<String> = teardown.members().filter_map(|member| pin(&member.id, &member.uid)).collect();
    for command in plan::commands(snapshot, &plans) {
        // A DELETE fails for what is gone already, and one that was refused shows in its wait.
        let must_succeed = command.starts_with("kubectl wait ") || command.starts_with("kubectl patch ");
        commands.push(if must_succeed { command + " || exit" } else { command });
    }
    plan::script(preview, &commands)
}

/// A command that ends the script if another object has taken this one's name.
fn pin(id: &ObjectRef, uid: &str) -> Option<String> {
    if uid.is_empty() {
        return None;
    }
    let read = kubectl("get", id, &["--ignore-not-found", "-o", "jsonpath={.metadata.uid}"]);
    let uid = shell([uid]);
    let complaint = shell(["echo", &departure(&Departure::Replaced(id.clone()))]);
    Some(printable(format!("case \"$({read})\" in ''|{uid}) ;; *) {complaint} >&2; exit 1 ;; esac")))
}
