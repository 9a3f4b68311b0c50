//! Which cluster a snapshot or a report is of.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::redact;

/// Serialised, it is the field `cluster` of reports and snapshots.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClusterIdentity {
    pub context: String,
    /// The API server's address.
    pub server: String,
    /// Such as `v1.34.3`. `None` if the server did not tell.
    pub version: Option<String>,
}

impl ClusterIdentity {
    /// Leaves out the credentials that an address may hold. A context that only flags describe is named after its
    /// server, so its name may hold them too.
    pub fn new(context: &str, server: &str, version: Option<String>) -> ClusterIdentity {
        let context = if context.contains("://") { redact::link(context) } else { context.to_owned() };
        ClusterIdentity { context, server: redact::link(server), version }
    }
}

/// `prod (https://10.0.0.1:6443, v1.34.3)`
impl fmt::Display for ClusterIdentity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.version {
            Some(version) => write!(formatter, "{} ({}, {version})", self.context, self.server),
            None => write!(formatter, "{} ({})", self.context, self.server),
        }
    }
}
