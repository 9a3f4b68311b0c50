//! Why an action could not run.

use std::fmt::Display;

use crate::model::Snapshot;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The request names something that does not exist, or asks for something that cannot be.
    #[error("{0}")]
    Invalid(String),
    /// The cluster, or a part of it that the action depends on, could not be read.
    #[error("{0}")]
    Unreadable(String),
    /// The journals could not be read or written.
    #[error("{0}")]
    Journal(String),
    /// The frontend has nobody to ask.
    #[error("{0}")]
    NoConsent(String),
}

impl Error {
    pub fn unreadable(cause: impl Display) -> Error {
        Error::Unreadable(format!("{cause:#}"))
    }

    pub fn journal(cause: impl Display) -> Error {
        Error::Journal(format!("{cause:#}"))
    }

    /// What could not be done, and below it the gaps that are the reason.
    pub fn for_gaps(what: impl Display, snapshot: &Snapshot) -> Error {
        Error::Unreadable(format!("{what}\n{}", crate::model::prose::gaps(&snapshot.coverage.gaps).join("\n")))
    }
}
