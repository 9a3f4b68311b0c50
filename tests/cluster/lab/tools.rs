//! Finds the programs that `tests/install-tools` installs.

use std::env;
use std::path::PathBuf;

const KUBERNETES: &str = "1.34.3";

fn version() -> String {
    env::var("EXTGUARD_KUBERNETES").ok().filter(|version| !version.is_empty()).unwrap_or(KUBERNETES.into())
}

/// The `N` in the servers' version, 1.N.
pub fn server_minor() -> u32 {
    version().split('.').nth(1).and_then(|minor| minor.parse().ok()).expect("EXTGUARD_KUBERNETES is like 1.30.3")
}

/// The path of `etcd`, `kube-apiserver`, `kube-controller-manager`, `kube-scheduler`, `kubectl`, `helm` or
/// `kubectl-krew`.
pub fn tool(name: &str) -> PathBuf {
    let folder = |variable| env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
    let prefix = folder("EXTGUARD_TOOLS").unwrap_or_else(|| {
        let cache = folder("XDG_CACHE_HOME").unwrap_or_else(|| folder("HOME").expect("HOME is set").join(".cache"));
        cache.join(format!("extguard/tools-{}", version()))
    });
    let path = prefix.join("bin").join(name);
    assert!(path.is_file(), "{} is missing: run tests/install-tools", path.display());
    path
}
