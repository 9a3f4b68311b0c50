//! Credentials within text: the user, path and query of a URL, and the values that an API server quotes back.

use url::Url;

use crate::model::OMITTED;

/// Cluster API's Runtime SDK appends this, a version and the hook's name to an extension's own path.
const HOOK_PATH: &str = "/hooks.runtime.cluster.x-k8s.io/";

/// An address with only its scheme, host and port, and the parts that a protocol dictates. If anything else was
/// there, its path begins with [`OMITTED`].
pub fn url(address: &str) -> String {
    let Some((scheme, rest)) = address.split_once("://") else {
        let is_only_a_host = !address.contains(['@', '/', '?', '#']);
        return if is_only_a_host { address.to_owned() } else { OMITTED.to_owned() };
    };
    let Ok(parsed) = Url::parse(address) else {
        let is_only_a_host = !rest.contains(['@', '/', '?', '#']);
        return if is_only_a_host { address.to_owned() } else { format!("{scheme}://{OMITTED}") };
    };
    // The host is taken as it was written, since the parser drops a default port.
    let authority = rest.split(['/', '\\', '?', '#']).next().unwrap_or_default();
    let host = authority.rsplit('@').next().unwrap_or_default();
    let path = listed_path(&parsed);
    let query = parsed.query().unwrap_or_default();
    let timeout = query.split('&').find(|pair| is_timeout(pair)).unwrap_or_default();
    if host == authority && path == parsed.path() && timeout == query && parsed.fragment().is_none() {
        return address.to_owned();
    }
    let separator = if timeout.is_empty() { "" } else { "?" };
    format!("{scheme}://{host}/{OMITTED}{}{separator}{timeout}", path.trim_end_matches('/'))
}

/// The end of the path that cannot be a token.
fn listed_path(url: &Url) -> &str {
    let path = url.path();
    // Other schemes name a thing by their path: a database, a chart, a machine.
    let is_http = matches!(url.scheme(), "http" | "https");
    let is_discovery = match path.split('/').collect::<Vec<&str>>().as_slice() {
        ["", "apis", group, version] => group.contains('.') && version.starts_with('v'),
        _ => false,
    };
    if !is_http || is_discovery || path == "/" {
        return path;
    }
    path.rfind(HOOK_PATH).map_or("", |start| &path[start..])
}

/// The API server and Cluster API add `timeout=10s` to each call.
fn is_timeout(pair: &str) -> bool {
    let duration = pair.strip_prefix("timeout=").unwrap_or_default();
    duration.ends_with('s') && duration.chars().all(|each| each.is_ascii_digit() || "ms.".contains(each))
}

/// Text by a machine, with each URL cut down as by [`url`].
pub fn urls_in(text: &str) -> String {
    replace_urls(text, url)
}

/// Text by a person, in which a plain link stays whole.
pub(super) fn prose(text: &str) -> String {
    replace_urls(text, link)
}

/// An address whose path says what it is, such as a page's or an API server's behind a gateway.
pub fn link(address: &str) -> String {
    if address.contains(['@', '?']) { url(address) } else { address.to_owned() }
}

fn replace_urls(text: &str, replace: impl Fn(&str) -> String) -> String {
    let mut result = String::new();
    let mut rest = text;
    while let Some(separator) = rest.find("://") {
        let start = rest[..separator].trim_end_matches(|each: char| each.is_ascii_alphanumeric()).len();
        let word = rest[start..].split(|each: char| each.is_whitespace() || each == '"').next().unwrap_or_default();
        let address = word.trim_end_matches(['.', ',', ':', ';', ')', '\'', '\\']);
        result.push_str(&rest[..start]);
        result.push_str(&replace(address));
        rest = &rest[start + address.len()..];
    }
    result + rest
}

/// What a server said of a request, without the URLs that it called and the values that it quotes back.
pub fn message(text: &str) -> String {
    const QUOTES_A_VALUE: &str = "Invalid value: ";
    // What follows this sentence is a diff of the pod's whole spec.
    const QUOTES_A_POD: &str = "pod updates may not change fields";

    let text = text.find(QUOTES_A_POD).map_or(text, |start| &text[..start + QUOTES_A_POD.len()]);
    let mut result = String::new();
    let mut rest = text;
    while let Some((before, value)) = rest.split_once(QUOTES_A_VALUE) {
        result.push_str(before);
        result.push_str(QUOTES_A_VALUE);
        result.push_str(OMITTED);
        // The reason follows the value. Where the value is no JSON, its end cannot be told.
        let mut values = serde_json::Deserializer::from_str(value).into_iter::<serde::de::IgnoredAny>();
        rest = match values.next() {
            Some(Ok(_)) => &value[values.byte_offset()..],
            _ => "",
        };
    }
    urls_in(&(result + rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_keeps_its_host_and_what_its_protocol_dictates() {
        let cases = [
            ("https://me:pw@host:443/a?token=t#f", "https://host:443/<omitted>"),
            ("https://token@[::1]:9", "https://[::1]:9/<omitted>"),
            ("https://host/admit/token?timeout=10s", "https://host/<omitted>?timeout=10s"),
            (
                "https://host/token/hooks.runtime.cluster.x-k8s.io/v1alpha1/discovery?timeout=10s&token=t",
                "https://host/<omitted>/hooks.runtime.cluster.x-k8s.io/v1alpha1/discovery?timeout=10s",
            ),
            ("https://me:p/w@host", "https://<omitted>"),
            ("me:pw@host", "<omitted>"),
        ];
        for (address, expected) in cases {
            assert_eq!(url(address), expected);
            assert_eq!(url(expected), expected, "a second pass changes nothing");
        }
        for plain in ["https://host", "https://host:9/", "https://10.0.0.1:443/apis/metrics.k8s.io/v1beta1"] {
            assert_eq!(url(plain), plain);
        }
    }

    #[test]
    fn a_message_keeps_its_reason() {
        let cases = [
            (r#"Post "https://host/token": EOF"#, r#"Post "https://host/<omitted>": EOF"#),
            ("no answer from https://host/token: EOF", "no answer from https://host/<omitted>: EOF"),
            (r#"patch: Invalid value: "{\"a\":\"token\"}": too long"#, "patch: Invalid value: <omitted>: too long"),
            (r#"spec: Invalid value: {"a":"token"}: is immutable"#, "spec: Invalid value: <omitted>: is immutable"),
            (r#"spec: Invalid value: core.Pod{A:"token"}: is immutable"#, "spec: Invalid value: <omitted>"),
            ("é:// and ://", "é:// and ://"),
        ];
        for (said, expected) in cases {
            assert_eq!(message(said), expected);
        }
    }
}
