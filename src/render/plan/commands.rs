//! The kubectl commands that do what a plan does, for a POSIX shell.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use crate::model::json::has_omissions;
use crate::model::prose::{kubectl, shell};
use crate::model::{ObjectRef, Snapshot, kinds};
use crate::plan::patch::{Guard, Patch, is_stamped};
use crate::plan::secrecy::{withhold, withhold_change};
use crate::plan::{
    Action, Change, Edit, Fact, FieldPath, NUDGE, Plan, Proposal, RESOURCE_VERSION, Safety, Segment, State, Step,
    Until, Wake,
};
use crate::render::printable;

/// Admission takes a moment to see a changed configuration.
const PAUSE: &str = "sleep 2";

/// One command a line. The plans run one after the other.
pub fn commands<'a>(snapshot: &Snapshot, plans: impl IntoIterator<Item = &'a Plan>) -> Vec<String> {
    let mut script = Script::new(snapshot);
    for plan in plans {
        script.plan(plan);
    }
    script.lines.iter().map(printable).collect()
}

/// As [`commands`]. A script leaves no journal, so it saves by itself what a proposal promises a way back to.
pub fn commands_for(snapshot: &Snapshot, proposals: &[Proposal]) -> Vec<String> {
    let mut script = Script::new(snapshot);
    for proposal in proposals {
        script.require_absences(&proposal.plan);
        if proposal.safety != Safety::Safe {
            script.save_removed(&proposal.plan);
        }
        script.plan(&proposal.plan);
    }
    script.lines.iter().map(printable).collect()
}

/// The preview as comments before its commands, which makes the whole output a script.
pub fn script(preview: &str, commands: &[String]) -> String {
    let comments = preview.lines().map(|line| format!("# {line}").trim_end().to_owned());
    comments.chain(commands.iter().cloned()).map(|line| line + "\n").collect()
}

struct Script<'a> {
    snapshot: &'a Snapshot,
    /// What the commands so far have made of their targets, since later ones reach list items by index.
    objects: HashMap<ObjectRef, Value>,
    saved: HashSet<ObjectRef>,
    lines: Vec<String>,
    admission_changed: bool,
}

impl<'a> Script<'a> {
    fn new(snapshot: &'a Snapshot) -> Script<'a> {
        Script { snapshot, objects: HashMap::new(), saved: HashSet::new(), lines: Vec::new(), admission_changed: false }
    }

    fn plan(&mut self, plan: &Plan) {
        for step in &plan.steps {
            match step.nudged().and_then(|object| plan.wakes.get_key_value(object)) {
                Some((object, wake)) => self.waking_step(step, object, wake),
                None => self.step(step),
            }
        }
        for step in plan.steps.iter().rev() {
            if let Action::Open(edit) = &step.action {
                let changes = edit.changes.iter().rev().map(Change::reversed).collect();
                self.edit(step, &Edit { changes, status: edit.status, ..Edit::default() });
            }
        }
    }

    /// The script may be run long after the cluster was read.
    fn require_absences(&mut self, plan: &Plan) {
        for fact in &plan.rests_on {
            let Fact::Absent(object) = fact else { continue };
            let read = kubectl("get", object, &["--ignore-not-found", "-o", "name"]);
            let complaint = shell(["echo", &format!("Stopped: this plan needs it to be so that {fact}")]);
            self.lines.push(format!("found=$({read}) && test -z \"$found\" || {{ {complaint} >&2; exit 1; }}"));
        }
    }

    /// Saves each object that the plan deletes, or takes a whole part out of.
    fn save_removed(&mut self, plan: &Plan) {
        let removes_a_part =
            |change: &Change| change.after.is_none() && change.before.as_ref().is_some_and(Value::is_object);
        for step in &plan.steps {
            let removes = match &step.action {
                Action::Delete => self.snapshot.get(&step.target).is_some(),
                Action::Edit(edit) => !edit.status && edit.changes.iter().any(removes_a_part),
                _ => false,
            };
            if !removes || step.target.is(&kinds::SECRET) || self.saved.contains(&step.target) {
                continue;
            }
            if self.saved.is_empty() {
                self.lines
                    .push("# undo will not know of this script, so what it removes is saved in a new folder.".into());
                self.lines.push("saved=$(mktemp -d extguard-saved.XXXXXX) && echo \"Saving in $saved\" || exit".into());
            }
            self.saved.insert(step.target.clone());
            // Names can be too long for a file, and need not be unique.
            let file =
                shell([format!("{}-{}.yaml", self.saved.len(), step.target.kind.to_lowercase().replace('/', "-"))]);
            self.lines.push(format!("{} > \"$saved\"/{file} || exit", self.kubectl("get", step, &["-o", "yaml"])));
        }
    }

    /// A step whose nudge is the annotation that the object's controller listens to.
    fn waking_step(&mut self, step: &Step, object: &ObjectRef, wake: &Wake) {
        if step.action != Action::Nudge {
            self.step(step);
        }
        self.lines.push(kubectl("annotate", object, &[&wake.to_string()]));
        if let Action::Edit(Edit { repeat_until: Some(until), .. }) = &step.action
            && let Some(waiter) = self.snapshot.get(object)
        {
            self.lines.push(self.wait(&Step::on(waiter, Action::Nudge), &until.state));
        }
    }

    fn step(&mut self, step: &Step) {
        let changes_admission = step.target.group == kinds::POLICY.group;
        if std::mem::replace(&mut self.admission_changed, changes_admission) && !changes_admission {
            self.lines.push(PAUSE.into());
        }
        match &step.action {
            Action::Edit(edit) | Action::Open(edit) => {
                self.lines.extend(edit.repeat_until.iter().map(|until| format!("# Repeat this until {until}:")));
                self.edit(step, edit);
            }
            Action::Create(body) => {
                let shown = withhold(&step.target, &FieldPath::default(), body);
                let command = shell(["printf", "%s", &shown.to_string()]) + " | kubectl create -f -";
                self.push(command, has_omissions(&shown));
                self.objects.insert(step.target.clone(), body.clone());
            }
            Action::Delete => self.lines.push(self.kubectl("delete", step, &["--wait=false"])),
            Action::GiveBack(_) => {
                self.lines
                    .push(format!("# Only undo itself gives the fields of {} back to their managers.", step.target));
            }
            Action::Nudge => {
                self.lines.push(self.kubectl("annotate", step, &[&format!("{NUDGE}=now"), "--overwrite"]));
                self.lines.push(self.kubectl("annotate", step, &[&format!("{NUDGE}-")]));
            }
            Action::Wait(state) => self.lines.push(self.wait(step, state)),
            Action::Probe => self.lines.push("kubectl extguard extensions probe || exit".into()),
            Action::DoneIf(all) => self.lines.push(format!("# The rest is not needed if {}.", super::states(all, 3))),
        }
    }

    fn edit(&mut self, step: &Step, edit: &Edit) {
        let mut changes = Vec::new();
        for change in &edit.changes {
            let shown = withhold_change(&step.target, change);
            if change.before != change.after && shown.after != change.after {
                return self
                    .lines
                    .push(format!("# Edit {} as shown above: the values may be credentials.", step.target));
            }
            changes.push(shown);
        }
        // A patch repeats old values in its tests, so it is made from the object as it may be shown.
        let edit = &Edit { changes, ..edit.clone() };
        let seen = self.snapshot.get(&step.target);
        let object = self.objects.get(&step.target).cloned().or_else(|| seen.map(|seen| seen.to_json()));
        let mut object = withhold(&step.target, &FieldPath::default(), &object.unwrap_or_else(|| json!({})));
        // The shell fills it in.
        FieldPath::of("metadata.resourceVersion").set(&mut object, Some(RESOURCE_VERSION.into()));
        let is_as_served = seen.is_some_and(|seen| seen.from_server && seen.replaces.is_none());
        let exact = Patch::new(&object, edit, Guard::Fields).ok().filter(|_| is_as_served);
        let exact = exact.filter(|patch| !patch.operations.iter().any(has_omissions));
        let Some(patch) = exact.or_else(|| Patch::new(&object, edit, Guard::Names).ok()) else {
            return self.lines.push(format!("# Edit {} as shown above: too little of it was read.", step.target));
        };
        if patch.changes.is_empty() {
            return;
        }
        let (is_stamped, subresource) =
            (edit.changes.iter().any(is_stamped), edit.status.then_some("--subresource=status"));
        let patching = |kind: &str, body: String| {
            let words: Vec<&str> = subresource.into_iter().chain([kind, "-p", &body]).collect();
            self.kubectl("patch", step, &words)
        };
        let command = if is_stamped {
            let read = self.kubectl("get", step, &["-o", "jsonpath={.metadata.resourceVersion}"]);
            // The patch is within single quotes, like every word with a brace.
            let write = patching("--type=json", json!(patch.operations).to_string());
            format!("version=$({read}) && {}", write.replace(RESOURCE_VERSION, "'\"$version\"'"))
        } else if let Some(words) = patch.changes.iter().map(as_label).collect::<Option<Vec<String>>>() {
            let replaces = patch.changes.iter().any(|change| change.before.is_some() && change.after.is_some());
            let words: Vec<&str> = words.iter().map(String::as_str).chain(replaces.then_some("--overwrite")).collect();
            self.kubectl("label", step, &words)
        } else if let Some(merge) = as_merge(&patch.changes).filter(|_| !is_as_served) {
            // A manifest does not show which maps the live object has, and adding one would replace it.
            patching("--type=merge", merge.to_string())
        } else {
            patching("--type=json", json!(patch.operations).to_string())
        };
        self.lines.push(command);
        self.objects.insert(step.target.clone(), patch.result);
    }

    fn wait(&self, step: &Step, state: &State) -> String {
        let until = Until { object: step.target.clone(), state: state.clone() };
        match state {
            State::Gone => self.kubectl("wait", step, &["--for=delete", "--timeout=2m"]),
            State::Running if step.target.group == kinds::DEPLOYMENT.group => {
                self.kubectl("rollout status", step, &["--timeout=2m"])
            }
            State::Serving => {
                let of_service = format!("kubernetes.io/service-name={}", step.target.name);
                let ready = "--for=jsonpath={.endpoints[0].conditions.ready}=true";
                let namespace = step.target.namespace.as_str();
                shell(["kubectl", "wait", "endpointslices", "-n", namespace, "-l", &of_service, ready, "--timeout=2m"])
            }
            _ => format!("# Wait until {until}."),
        }
    }

    fn push(&mut self, command: String, is_incomplete: bool) {
        self.lines.push(if is_incomplete { format!("# Fill in what is omitted: {command}") } else { command });
    }

    /// Names the API version where it is not the one that kubectl would pick.
    fn kubectl(&self, verb: &str, step: &Step, rest: &[&str]) -> String {
        let mut target = step.target.clone();
        let preferred = self.snapshot.catalog.get(&target.group_kind()).map(|resource| resource.version());
        if !target.group.is_empty() && !step.version.is_empty() && preferred.is_some_and(|each| step.version != each) {
            target.group = format!("{}.{}", step.version, target.group).into();
        }
        kubectl(verb, &target, rest)
    }
}

/// `KEY=VALUE` or `KEY-`, unless kubectl could take that for something else.
fn as_label(change: &Change) -> Option<String> {
    let (Segment::Key(key), _) = change.path.0.split_last()? else { return None };
    let is_plain = key.starts_with(|first: char| first.is_ascii_alphanumeric()) && !key.contains('=');
    match &change.after {
        _ if !is_plain || change.path != FieldPath::label(key) => None,
        Some(value) => Some(format!("{key}={}", value.as_str()?)),
        None => Some(format!("{key}-")),
    }
}

fn as_merge(changes: &[Change]) -> Option<Value> {
    let mut merge = json!({});
    let fits = changes.iter().all(|change| {
        change.path.0.iter().all(|segment| matches!(segment, Segment::Key(_)))
            && !(change.after.as_ref().is_some_and(Value::is_object) && change.before.is_some())
            && change.path.set(&mut merge, Some(change.after.clone().unwrap_or_default()))
    });
    fits.then_some(merge)
}
