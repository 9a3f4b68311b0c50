//! Gives each symptom its cause, so that no two rules report one stuck Cluster.

use super::{
    Config, EXTENSION_CONFIG, Failure, FailurePolicy, Handler, Hook, RuntimeExtensions, Stuck, Symptom, is_down,
};
use crate::graph::{Clause, Reason};
use crate::model::{Assumption, Object, ObjectRef, Truth, View};

#[derive(Clone, Debug)]
pub enum Cause {
    /// The controller calls a handler of this config, which is gone. The reason ends in the config's name.
    Stale(ObjectRef, Reason),
    /// This config exists, and is in [`super::Trouble`]. The reason ends in its name.
    Unreachable(ObjectRef, Reason),
    /// A deletion waits for a hook that no config handles. A stale entry would explain it, but nothing names one.
    Unregistered,
    /// A ClusterClass names a handler that cannot be used.
    Reference,
    /// The hook itself: handlers that work, and defer or refuse.
    Hook,
}

impl RuntimeExtensions {
    /// Several when several extensions are down; none when hooks may have nothing to do with it.
    pub fn causes(&self, view: &View, object: &Object, stuck: &Stuck) -> Vec<Cause> {
        let config = stuck.handler().and_then(Handler::config_of).unwrap_or_default();
        let (id, troubled) = (EXTENSION_CONFIG.object("", config), self.troubles.contains_key(config));
        let holds = stuck.holds();
        match &stuck.symptom {
            Symptom::CallFailed { handler, failure, .. } => match self.stale.get(config) {
                Some(proved) => {
                    let reason = Clause::naming(format!("its {holds} calls {handler}, left over from"), &id);
                    let reason = match proved {
                        true => Reason::new(reason),
                        false => Reason::new(reason).assuming(Assumption::of(
                            "config-is-gone",
                            "the config, which was not read, does not exist",
                        )),
                    };
                    vec![Cause::Stale(id, reason)]
                }
                None if troubled && *failure != Failure::Answer => {
                    let reason = Reason::naming(format!("its {holds} calls {handler} of"), &id);
                    vec![Cause::Unreachable(id, reason)]
                }
                None => vec![Cause::Hook],
            },
            Symptom::Unusable { handler } => match self.registry.config(config) {
                Some(config) if troubled && !config.has_been_discovered() => {
                    let reason = Reason::naming(format!("its {holds} needs {handler} from the undiscovered"), &id);
                    vec![Cause::Unreachable(id, reason)]
                }
                _ => vec![Cause::Reference],
            },
            Symptom::ColdRegistry => self.of_cold_registry(holds),
            Symptom::Deferred => vec![Cause::Hook],
            Symptom::Unexplained if self.is_cold => self.of_cold_registry(holds),
            Symptom::Unexplained => self.of_silent_deletion(view, object, stuck),
        }
    }

    fn of_cold_registry(&self, holds: &str) -> Vec<Cause> {
        let blame = |name: &String| {
            let id = EXTENSION_CONFIG.object("", name);
            let reason = Reason::naming(format!("its {holds} needs the controller's warm-up, which needs"), &id);
            Cause::Unreachable(id, reason)
        };
        if self.troubles.is_empty() { vec![Cause::Hook] } else { self.troubles.keys().map(blame).collect() }
    }

    fn of_silent_deletion(&self, view: &View, cluster: &Object, stuck: &Stuck) -> Vec<Cause> {
        let matching = self.matching(view, &Hook::BEFORE_DELETE, &cluster.id.namespace);
        let dead = matching.iter().filter(|(each, _)| self.blocks(each.config, each.handler));
        let mut causes: Vec<Cause> = dead
            .map(|(each, selects)| {
                Cause::Unreachable(each.config.id().clone(), deletion_calls(each.config, each.handler, *selects))
            })
            .collect();
        // Without the `Deleting` condition the deletion may be in any stage, or runtime hooks switched off.
        let waits_for_hook = stuck.condition.is_some();
        if causes.is_empty() && waits_for_hook {
            causes.extend(self.stale.keys().map(|name| {
                let id = EXTENSION_CONFIG.object("", name);
                let reason = Clause::naming("its deletion waits for a BeforeClusterDelete handler left over from", &id);
                Cause::Stale(
                    id,
                    Reason::new(reason)
                        .assuming(Assumption::of("unnamed-handler", "this is the handler: the Cluster names none")),
                )
            }));
        }
        if causes.is_empty() && !matching.is_empty() {
            causes.push(Cause::Hook);
        }
        if causes.is_empty() && waits_for_hook && !is_down(view) {
            causes.push(if view.snapshot.covers(&EXTENSION_CONFIG, "") { Cause::Unregistered } else { Cause::Hook });
        }
        causes
    }

    /// Whether a call to this handler would fail now, and hold its caller.
    pub fn blocks(&self, config: &Config, handler: &Handler) -> bool {
        handler.failure_policy == FailurePolicy::Fail
            && self.troubles.get(config.name()).is_some_and(|trouble| trouble.calls_fail)
    }
}

pub(super) fn deletion_calls(config: &Config, handler: &Handler, selects: Truth) -> Reason {
    let reason = Clause::naming(format!("its deletion calls {} of", handler.name), config.id());
    match selects {
        Truth::True => Reason::new(reason),
        _ => Reason::new(reason).assuming(Assumption::of(
            "namespace-matches",
            "its namespace, which was not read, matches the config's selector",
        )),
    }
}
