//! Which registry an image comes from.

use std::fmt;
use std::str::FromStr;

use crate::model::{ObjectRef, kinds};

/// A user's word that a host is served from inside the cluster, where no object shows it: hand-made DNS, or a mirror
/// in the nodes' configuration.
#[derive(Clone, Debug)]
pub struct RegistryHost {
    /// With a port, or for every port.
    host: String,
    pub service: ObjectRef,
}

impl RegistryHost {
    pub fn serves(&self, registry: &str) -> bool {
        self.host.eq_ignore_ascii_case(registry) || self.host.eq_ignore_ascii_case(split_port(registry).0)
    }
}

/// As the flag takes it.
impl fmt::Display for RegistryHost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}/{}", self.host, self.service.namespace, self.service.name)
    }
}

impl FromStr for RegistryHost {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.split_once('=').and_then(|(host, service)| Some((host, service.split_once('/')?)));
        match parts {
            Some((host, (namespace, name)))
                if [host, namespace, name].iter().all(|s| !s.is_empty() && !s.contains('/')) =>
            {
                Ok(RegistryHost { host: host.into(), service: kinds::SERVICE.object(namespace, name) })
            }
            _ => Err("write HOST=NAMESPACE/SERVICE, such as registry.example.com=registry/registry"),
        }
    }
}

/// The host and port of an image's registry, as container runtimes read it.
pub fn registry_of(image: &str) -> &str {
    match image.split_once('/') {
        Some((first, _)) if first.contains(['.', ':']) || first == "localhost" => first,
        _ => "docker.io",
    }
}

pub fn split_port(registry: &str) -> (&str, Option<i64>) {
    let with_port = registry.rsplit_once(':').and_then(|(host, port)| Some((host, Some(port.parse().ok()?))));
    let (host, port) = with_port.unwrap_or((registry, None));
    (host.trim_matches(['[', ']']), port)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_first_part_that_looks_like_a_host_is_one() {
        let host = |image: &'static str| split_port(registry_of(image));
        assert_eq!(host("nginx:1.27"), ("docker.io", None));
        assert_eq!(host("library/nginx"), ("docker.io", None));
        assert_eq!(host("localhost/web"), ("localhost", None));
        assert_eq!(host("registry:5000/web@sha256:00"), ("registry", Some(5000)));
        assert_eq!(host("[fd00::1]:5000/web"), ("fd00::1", Some(5000)));
        assert_eq!(host("[fd00::1]/web"), ("fd00::1", None));
    }
}
