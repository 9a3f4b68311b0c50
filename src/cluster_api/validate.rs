//! What Cluster API's webhook and schema demand of an ExtensionConfig. The webhook may be down when it matters.

use super::Config;
use crate::model::Json;
use crate::model::names::is_dns_label;

/// Every reason for which the config would be refused.
pub fn problems(config: &Config) -> Vec<String> {
    let client = config.client_config();
    let mut problems = Vec::new();
    let mut require = |holds: bool, problem: &str| problems.extend((!holds).then(|| problem.to_owned()));
    require(is_dns_label(config.name()), "the name must be a DNS label: lower-case letters, digits and dashes");
    let (url, service) = (client.text("url"), client.at("service"));
    require(url.is_none() || service.is_null(), "only one of url or service can be defined");
    require(url.is_none_or(|url| url.len() <= 512), "the url may have at most 512 characters");
    if !service.is_null() {
        let name = service.text("name").unwrap_or_default();
        let starts_with_letter = name.starts_with(|first: char| first.is_ascii_lowercase());
        require(is_dns_label(name) && starts_with_letter, "the service's name must be a DNS label, a letter first");
        require(service.text("namespace").is_some_and(is_dns_label), "the service's namespace must be a DNS label");
        require(service.integer("port").is_none_or(|port| (1..=65535).contains(&port)), "the port must be 1 to 65535");
        let is_path = |path: &str| path.starts_with('/') && path.len() <= 512 && !path.contains(char::is_control);
        require(service.text("path").is_none_or(is_path), "the path must start with / and have at most 512 characters");
    }
    require(client.text("caBundle").is_none_or(|bundle| bundle.len() <= 51200), "the caBundle is too long");
    if problems.is_empty() {
        problems.extend(config.base_url().err());
    }
    problems.extend(config.selector.as_ref().err().map(|error| format!("the namespaceSelector is invalid: {error}")));
    problems
}
