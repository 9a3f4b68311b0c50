//! ServiceAccounts and RBAC.

use super::{Kind, fields};
use crate::model::{GroupKind, LabelSelector, Text, kinds};

fields! {
    pub struct ServiceAccount {
        pub automounts_token: Option<bool> = "automountServiceAccountToken",
    }

    /// A Role or a ClusterRole.
    pub struct Role {
        pub rules: Vec<PolicyRule> = "rules",
        /// The ClusterRoles whose rules it takes on.
        pub aggregates: Vec<LabelSelector> = "aggregationRule.clusterRoleSelectors",
    }

    pub struct PolicyRule {
        pub verbs: Vec<Text> = "verbs",
        pub groups: Vec<Text> = "apiGroups",
        pub resources: Vec<Text> = "resources",
        pub names: Vec<Text> = "resourceNames",
    }

    /// A RoleBinding or a ClusterRoleBinding.
    pub struct RoleBinding {
        pub role_kind: Text = "roleRef.kind",
        pub role_name: Option<Text> = "roleRef.name",
        pub subjects: Vec<Subject> = "subjects",
    }

    pub struct Subject {
        pub kind: Text = "kind",
        pub name: Text = "name",
        pub namespace: Option<Text> = "namespace",
    }
}

impl Kind for ServiceAccount {
    const KINDS: &[GroupKind] = &[kinds::SERVICE_ACCOUNT];
}

impl Kind for Role {
    const KINDS: &[GroupKind] = &[kinds::ROLE, kinds::CLUSTER_ROLE];
}

impl Kind for RoleBinding {
    const KINDS: &[GroupKind] = &[kinds::ROLE_BINDING, kinds::CLUSTER_ROLE_BINDING];
}
