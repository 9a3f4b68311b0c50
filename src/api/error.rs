use super::ObjectRef;

/// Why something could not be read, or a question could not be answered.
///
/// A part of a cluster that cannot be read is no error: it is a [`Gap`](super::Gap) in the answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A pack is not valid. The text names the pack, the line and the fault.
    #[error("{0}")]
    InvalidPack(String),
    /// A file or an object cannot be read as Kubernetes objects. The text says which, and why.
    #[error("{0}")]
    InvalidInput(String),
    /// The API server does not accept the client's credentials.
    #[error("the API server does not accept the client's credentials")]
    Unauthorized,
    /// The API server gave no usable answer at all.
    #[error("cannot read the cluster: {0}")]
    Unreachable(String),
    /// The object is known not to exist.
    #[error("{0} does not exist")]
    NotFound(Box<ObjectRef>),
    /// The object may exist, but it could not be read, or it is not among the files or objects that were given.
    #[error("{0} was not seen")]
    NotSeen(Box<ObjectRef>),
}
