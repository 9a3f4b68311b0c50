//! The hooks of the Runtime SDK's catalog.

/// The same in every release.
pub const HOOK_API_VERSION: &str = "hooks.runtime.cluster.x-k8s.io/v1alpha1";

/// How the controller chooses among the handlers of a hook.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    /// Every handler whose selector matches the namespace.
    All,
    /// The one that a ClusterClass names.
    Named,
    /// The one whose selector matches; a second is an error.
    Only,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Hook {
    pub name: &'static str,
    pub choice: Choice,
    /// Whether a handler can answer "not yet", with `retryAfterSeconds`.
    pub can_defer: bool,
    /// What of a Cluster waits for the answer.
    pub holds: &'static str,
}

const fn hook(name: &'static str, choice: Choice, can_defer: bool, holds: &'static str) -> Hook {
    Hook { name, choice, can_defer, holds }
}

/// As of Cluster API v1.14, in the order of a Cluster's life. Older controllers know fewer.
pub const HOOKS: &[Hook] = &[
    Hook::DISCOVER_VARIABLES,
    hook("BeforeClusterCreate", Choice::All, true, "creation"),
    Hook::GENERATE_PATCHES,
    Hook::VALIDATE_TOPOLOGY,
    hook("AfterControlPlaneInitialized", Choice::All, false, "topology"),
    Hook::GENERATE_UPGRADE_PLAN,
    hook("BeforeClusterUpgrade", Choice::All, true, "upgrade"),
    hook("BeforeControlPlaneUpgrade", Choice::All, true, "upgrade"),
    hook("AfterControlPlaneUpgrade", Choice::All, true, "upgrade"),
    hook("BeforeWorkersUpgrade", Choice::All, true, "upgrade"),
    hook("AfterWorkersUpgrade", Choice::All, true, "upgrade"),
    hook("AfterClusterUpgrade", Choice::All, true, "upgrade"),
    hook("CanUpdateMachine", Choice::Only, false, "rollout"),
    hook("CanUpdateMachineSet", Choice::Only, false, "rollout"),
    hook("UpdateMachine", Choice::Only, true, "rollout"),
    Hook::BEFORE_DELETE,
];

impl Hook {
    pub const BEFORE_DELETE: Hook = hook("BeforeClusterDelete", Choice::All, true, "deletion");
    pub const DISCOVER_VARIABLES: Hook = hook("DiscoverVariables", Choice::Named, false, "topology");
    pub const GENERATE_PATCHES: Hook = hook("GeneratePatches", Choice::Named, false, "topology");
    pub const VALIDATE_TOPOLOGY: Hook = hook("ValidateTopology", Choice::Named, false, "topology");
    pub const GENERATE_UPGRADE_PLAN: Hook = hook("GenerateUpgradePlan", Choice::Named, false, "upgrade");

    pub fn named(name: &str) -> Option<&'static Hook> {
        HOOKS.iter().find(|hook| hook.name == name)
    }
}
