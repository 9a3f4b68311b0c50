//! Changes one namespace's role, and says what follows from it.

use super::planner::{Decision, carry_out};
use super::{Error, Outcome, Refusal, Run};
use crate::admission::Relabelling;
use crate::engine;
use crate::model::prose::{gaps, listing};
use crate::model::{Depth, Labels, Object, Presence, Text, kinds};
use crate::ownership;
use crate::plan::{Change, FieldPath, Plan, Proposal, Safety, Step};
use crate::report::known_roles::KnownRoles;
use crate::rules::{COLD_START_CYCLE, Context, Finding, Options, Severity};

pub struct RoleChange {
    pub namespace: Text,
    pub key: String,
    /// `None` takes the role away.
    pub role: Option<String>,
    pub overwrite: bool,
    pub force: bool,
}

pub async fn change(run: &mut Run<'_>, change: &RoleChange, options: &Options) -> Result<Outcome, Error> {
    let packs = run.environment.packs;
    carry_out(run, |view| change.decide(&Context::new(view, packs, options))).await
}

impl RoleChange {
    fn decide(&self, context: &Context) -> Result<Decision, Error> {
        let RoleChange { namespace: name, key, role, .. } = self;
        let namespace = match context.view.find(&kinds::NAMESPACE.object("", name), Depth::Metadata) {
            Presence::Found(namespace) => namespace,
            Presence::Absent => return Err(Error::Invalid(format!("there is no namespace {name}"))),
            Presence::Unknown => return Err(Error::Unreadable(format!("namespace {name} could not be read"))),
        };
        let path = FieldPath::label(key);
        let (change, summary) = match (namespace.label(key), role) {
            (None, None) => return Ok(Decision::Nothing(format!("Namespace {name} has no {key}."))),
            (Some(old), Some(new)) if old == new => {
                return Ok(Decision::Nothing(format!("Namespace {name} has {key}={new} already.")));
            }
            (Some(old), Some(_)) if !self.overwrite => {
                return Ok(Decision::refuse(format!("namespace {name} has {key}={old}; --overwrite replaces it")));
            }
            (_, Some(new)) => {
                (Change::set(namespace, path, new.as_str()), format!("label namespace {name} with {key}={new}"))
            }
            (Some(old), None) => (Change::remove(namespace, path), format!("remove {key}={old} from namespace {name}")),
        };
        let mut plan = Plan::of([Step::edit(namespace, [change])]);
        let outcome = engine::try_plan(context, &plan);
        let mut effects = Vec::from_iter(self.misspelling(context));
        effects.extend(self.effects(context, namespace));
        effects.extend(
            outcome.ended.iter().filter(|each| is_cycle(each)).map(|each| format!("ends the cycle {}", members(each))),
        );
        let mut closes = false;
        for finding in outcome.caused.iter().filter(|finding| finding.severity > Severity::Info) {
            let is_new = is_cycle(finding) && !is_remnant(finding, &outcome);
            closes |= is_new;
            effects.push(match (is_new, is_cycle(finding)) {
                (true, _) => format!("closes a new cold-start cycle {}: {}", members(finding), reasons(finding)),
                (false, true) => format!("leaves the smaller cycle {}", members(finding)),
                (false, false) => format!("causes {}: {}", finding.rule, finding.message),
            });
        }
        if closes && !self.force {
            let why = format!("to {summary} would close a cold-start cycle; --force does it anyway.");
            let particulars = effects.iter().map(|effect| format!("- {effect}")).collect();
            return Ok(Decision::Refuse(Refusal { why, particulars }));
        }
        let gaps = gaps(&context.view.snapshot.coverage.gaps);
        effects.extend(gaps.iter().map(|gap| format!("there may be more. {gap}")));
        plan.expects = outcome.expects;
        Ok(Decision::Write(Proposal::new(Safety::Reversible, summary, plan).noting(effects)))
    }

    /// A warning for a role that nobody knows.
    fn misspelling(&self, context: &Context) -> Option<String> {
        let role = self.role.as_deref()?;
        let known = KnownRoles::of(context.view, context.packs, &self.key, &self.namespace);
        if known.has(role) || !context.packs.startup.role_effects(&self.key, role).is_empty() {
            return None;
        }
        let suggestion = known.nearest(role).map(|nearest| format!("; did you mean {nearest}?")).unwrap_or_default();
        Some(format!("warning: no pack, selector or other namespace names the role {role}{suggestion}"))
    }

    fn effects(&self, context: &Context, namespace: &Object) -> Vec<String> {
        let mut labels = Labels::clone(&namespace.labels);
        labels.remove(&self.key);
        labels.extend(self.role.clone().map(|role| (self.key.clone(), role)));
        let moves = Relabelling::of(context.view, &namespace.labels, &labels);
        let of_role = |role: Option<&str>| {
            role.map(|role| context.packs.startup.role_effects(&self.key, role)).unwrap_or_default()
        };
        let (old, new) = (of_role(namespace.label(&self.key)), of_role(self.role.as_deref()));
        let installer = ownership::managed_by(context.view, context.packs, namespace);
        (moves.leaves.iter().map(|each| format!("the namespace leaves {each}")))
            .chain(moves.enters.iter().map(|each| format!("the namespace enters {each}")))
            .chain(new.iter().filter(|effect| !old.contains(effect)).map(|effect| (*effect).to_owned()))
            .chain(old.iter().filter(|effect| !new.contains(effect)).map(|effect| format!("no longer: {effect}")))
            .chain(installer.map(|installer| format!("{installer} manages the namespace and may put this back")))
            .collect()
    }
}

fn is_cycle(finding: &Finding) -> bool {
    finding.rule == COLD_START_CYCLE.name
}

/// Whether the cycle is only what is left of a larger one.
fn is_remnant(cycle: &Finding, outcome: &engine::Outcome) -> bool {
    outcome.ended.iter().any(|old| cycle.chain.iter().all(|link| old.chain.contains(link)))
}

fn members(cycle: &Finding) -> String {
    let workloads = cycle.objects.iter().filter(|id| id.group == kinds::DEPLOYMENT.group).count();
    format!("through {}", listing(cycle.objects.iter().take(workloads.max(1)), 4))
}

fn reasons(cycle: &Finding) -> String {
    cycle.chain.iter().take(8).map(|link| link.reason.to_string()).collect::<Vec<String>>().join("; ")
}
