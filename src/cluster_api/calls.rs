//! Which handlers a hook would call, and whether each would block.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Choice, Cluster, FailurePolicy, HOOKS, Hook, Registration, RuntimeExtensions, Symptom};
use crate::model::{Object, Truth, View};

/// For whom the hooks are called.
#[derive(Clone, Copy)]
pub enum Caller<'a> {
    Any,
    Namespace(&'a str),
    Cluster(&'a Object),
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Call {
    pub hook: &'static str,
    /// The handler, as registered.
    pub name: String,
    /// `None`, like the policy, for a handler that no config describes.
    pub timeout_seconds: Option<i64>,
    pub failure_policy: Option<FailurePolicy>,
    pub namespace_selector: String,
    /// False when it depends on something that was not read whether the handler is called.
    pub certain: bool,
    /// `yes`: it would fail now. `no`: it would fail, and be ignored. `maybe`: its answer decides.
    pub blocks: &'static str,
    pub why: String,
}

impl RuntimeExtensions {
    /// In the order of a Cluster's life.
    pub fn would_call(&self, view: &View, caller: Caller) -> Vec<Call> {
        HOOKS.iter().flat_map(|hook| self.calls_of(view, hook, caller)).collect()
    }

    fn calls_of(&self, view: &View, hook: &'static Hook, caller: Caller) -> Vec<Call> {
        let is_called = |each: Registration| match caller {
            Caller::Any => Truth::True,
            Caller::Namespace(namespace) => RuntimeExtensions::selects(view, each.config, namespace),
            Caller::Cluster(cluster) => self.calls(view, each, cluster),
        };
        let mut called: Vec<_> =
            self.registry.list(hook.name).into_iter().map(|each| (each, is_called(each))).collect();
        called.retain(|(_, called)| *called > Truth::False);
        let rivals = called.iter().filter(|(_, called)| *called == Truth::True).count();
        let is_contested = hook.choice == Choice::Only && rivals > 1 && !matches!(caller, Caller::Any);
        let mut calls: Vec<Call> = Vec::new();
        for (Registration { config, handler }, called) in called {
            let down = self.troubles.get(config.name()).filter(|trouble| trouble.calls_fail).map(|it| &it.reason);
            let ignores = handler.failure_policy == FailurePolicy::Ignore;
            let (blocks, why) = match down {
                _ if is_contested => ("yes", "this hook allows only one handler".into()),
                Some(down) if ignores => ("no", format!("skipped: {}", down.clause)),
                Some(down) => (if down.is_certain() { "yes" } else { "maybe" }, down.to_string()),
                None => ("maybe", format!("holds the {} if it {}", hook.holds, ways_to_block(hook, ignores))),
            };
            calls.push(Call {
                hook: hook.name,
                name: handler.name.clone(),
                timeout_seconds: Some(handler.timeout_seconds),
                failure_policy: Some(handler.failure_policy),
                namespace_selector: config.selector.as_ref().map(ToString::to_string).unwrap_or_default(),
                certain: called == Truth::True,
                blocks,
                why: if config.is_paused() { why + "; called although paused" } else { why },
            });
        }
        let mut others = self.unregistered(view, hook, caller);
        others.retain(|name, _| calls.iter().all(|call| call.name != *name));
        calls.extend(others.into_iter().map(|(name, (certain, why))| Call {
            hook: hook.name,
            name: name.to_owned(),
            timeout_seconds: None,
            failure_policy: None,
            namespace_selector: String::new(),
            certain,
            blocks: "yes",
            why,
        }));
        calls
    }

    /// Handlers that a class names in vain, and stale ones that an error has revealed.
    fn unregistered(&self, view: &View, hook: &Hook, caller: Caller) -> BTreeMap<&str, (bool, String)> {
        let mut found = BTreeMap::new();
        let all_read = view.snapshot.covers(&super::EXTENSION_CONFIG, "");
        for (class, facts) in &self.classes {
            let is_used = match caller {
                Caller::Any => true,
                Caller::Namespace(namespace) => class.id.namespace == namespace,
                Caller::Cluster(cluster) => cluster.typed(Cluster::of).class.as_ref() == Some(&class.id),
            };
            for reference in facts.references.iter().filter(|each| is_used && each.hook == hook) {
                let why = format!("{} names it, but it is not registered for this hook and namespace", class.id);
                found.insert(reference.handler.as_str(), (all_read, why));
            }
        }
        for (object, stuck) in self.stuck().filter(|(_, stuck)| stuck.hook == Some(hook)) {
            let Symptom::CallFailed { handler, .. } = &stuck.symptom else { continue };
            let Some(proved) = stuck.called_config().and_then(|name| self.stale.get(name)) else { continue };
            // Its selector went with its config, so it is known to apply only where it has failed.
            let applies = match caller {
                Caller::Any => true,
                Caller::Namespace(namespace) => object.id.namespace == namespace,
                Caller::Cluster(cluster) if hook.choice == Choice::Named => object.id == cluster.id,
                Caller::Cluster(cluster) => object.id.namespace == cluster.id.namespace,
            };
            if applies {
                found.insert(handler, (*proved, "a stale entry: its config is gone, and its last call failed".into()));
            }
        }
        found
    }
}

fn ways_to_block(hook: &Hook, ignores_failures: bool) -> &'static str {
    match (hook.can_defer, ignores_failures) {
        (true, false) => "defers, refuses or is down",
        (true, true) => "defers or refuses",
        (false, false) => "refuses or is down",
        (false, true) => "refuses",
    }
}
