//! What comes back when every pod is lost.

#[derive(Clone, Debug)]
pub struct RegistryHost;
