//! Which proxy leads to a server, by the rules of Go, in which kubectl is written.

use std::net::IpAddr;

use anyhow::{Result, bail};
use http::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};

/// Its address, and the credentials that were in it.
pub type Proxy = Intercept;

/// NO_PROXY does not apply to the kubeconfig's own proxy, nor the environment's proxy to this machine.
pub fn choose(configured: Option<&str>, server: &Uri) -> Result<Option<Proxy>> {
    let is_tls = server.scheme_str() == Some("https");
    let address = match configured {
        Some(address) => address.to_owned(),
        None => {
            let port = server.port_u16().unwrap_or(if is_tls { 443 } else { 80 });
            let exempt = variable("NO_PROXY").unwrap_or_default();
            if is_this_machine(server) || is_exempt(&exempt, host(server), port) {
                return Ok(None);
            }
            let Some(address) = variable(if is_tls { "HTTPS_PROXY" } else { "HTTP_PROXY" }) else { return Ok(None) };
            address
        }
    };
    // The address is not quoted, since it may hold a password.
    match Matcher::builder().all(address).build().intercept(server) {
        Some(proxy) if !matches!(proxy.uri().scheme_str(), Some("socks4" | "socks4a")) => Ok(Some(proxy)),
        _ => bail!("the proxy's address is not an http, https or socks5 URL"),
    }
}

/// Without the brackets of an IPv6 address.
pub fn host(url: &Uri) -> &str {
    url.host().unwrap_or_default().trim_matches(['[', ']'])
}

pub fn is_this_machine(url: &Uri) -> bool {
    host(url) == "localhost" || host(url).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

fn variable(name: &str) -> Option<String> {
    let set = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    set(name).or_else(|| set(&name.to_lowercase()))
}

/// An entry that makes no sense matches nothing, and leaves the others in force.
fn is_exempt(no_proxy: &str, host: &str, port: u16) -> bool {
    let host = host.to_lowercase();
    no_proxy.to_lowercase().split(',').any(|entry| matches(entry.trim(), &host, port))
}

fn matches(entry: &str, host: &str, port: u16) -> bool {
    if entry == "*" {
        return true;
    }
    let address: Option<IpAddr> = host.parse().ok();
    if let Some((network, length)) = entry.split_once('/') {
        return match (address, network.parse(), length.parse()) {
            (Some(address), Ok(network), Ok(length)) => is_within(address, network, length),
            _ => false,
        };
    }
    let name = match entry.rsplit_once(':') {
        Some((name, wanted)) if entry.parse::<IpAddr>().is_err() => {
            if !wanted.is_empty() && wanted != port.to_string() {
                return false;
            }
            name.trim_matches(['[', ']'])
        }
        _ => entry,
    };
    if address.is_some() {
        return name.parse().ok() == address;
    }
    // With a leading dot, the domain itself is not meant.
    match name.strip_prefix("*.").or(name.strip_prefix('.')) {
        Some(domain) => host.ends_with(&format!(".{domain}")),
        None => !name.is_empty() && (host == name || host.ends_with(&format!(".{name}"))),
    }
}

fn is_within(address: IpAddr, network: IpAddr, length: u32) -> bool {
    match (address, network) {
        (IpAddr::V4(address), IpAddr::V4(network)) => (address.to_bits() ^ network.to_bits()).leading_zeros() >= length,
        (IpAddr::V6(address), IpAddr::V6(network)) => (address.to_bits() ^ network.to_bits()).leading_zeros() >= length,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::is_exempt;

    #[test]
    fn no_proxy_means_what_it_means_to_go() {
        let exempt = [
            ("*", "10.1.2.3"),
            ("localhost,, Example.COM ,", "api.example.com"),
            ("example.com", "example.com"),
            (".example.com", "api.example.com"),
            ("*.example.com", "api.example.com"),
            ("example.com:6443", "example.com"),
            ("<local>,10.*,a/b,10.0.0.0/99,10.1.2.3", "10.1.2.3"),
            ("10.9.9.9/8", "10.1.2.3"),
            ("10.1.2.3:6443", "10.1.2.3"),
            ("fd00::/8", "fd00::1"),
            ("fd00::1", "fd00::1"),
            ("[fd00::1]:6443", "fd00::1"),
        ];
        for (list, host) in exempt {
            assert!(is_exempt(list, host, 6443), "{list} exempts {host}");
        }
        let proxied = [
            (",", "example.com"),
            ("ample.com", "example.com"),
            (".example.com", "example.com"),
            ("example.com:443", "example.com"),
            ("a.test example.com", "example.com"),
            ("10.0.0.0/16,10.1.2.3/33,2.3", "10.1.2.3"),
            ("0.0.0.0/0", "fd00::1"),
        ];
        for (list, host) in proxied {
            assert!(!is_exempt(list, host, 6443), "{list} does not exempt {host}");
        }
    }
}
