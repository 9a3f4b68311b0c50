//! Finds the programs that `tests/install-tools` installs.

use std::env;
use std::path::PathBuf;

const KUBERNETES: &str = "1.34.3";

/// The path of `etcd`, `kube-apiserver`, `kube-controller-manager`, `kubectl`, `helm` or `kubectl-krew`.
pub fn tool(name: &str) -> PathBuf {
    let folder = |variable| env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
    let prefix = folder("EXTGUARD_TOOLS").unwrap_or_else(|| {
        let cache = folder("XDG_CACHE_HOME").unwrap_or_else(|| folder("HOME").expect("HOME is set").join(".cache"));
        cache.join(format!("extguard/tools-{KUBERNETES}"))
    });
    let path = prefix.join("bin").join(name);
    assert!(path.is_file(), "{} is missing: run tests/install-tools", path.display());
    path
}
