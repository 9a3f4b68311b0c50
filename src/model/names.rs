//! Kubernetes' rules for names and labels.

fn is_word(text: &str, is_edge: fn(u8) -> bool, inner: &[u8]) -> bool {
    let bytes = text.as_bytes();
    bytes.len() <= 63
        && bytes.first().zip(bytes.last()).is_some_and(|(first, last)| is_edge(*first) && is_edge(*last))
        && bytes.iter().all(|byte| is_edge(*byte) || inner.contains(byte))
}

pub fn is_dns_label(text: &str) -> bool {
    is_word(text, |byte| byte.is_ascii_lowercase() || byte.is_ascii_digit(), b"-")
}

pub fn is_label_value(text: &str) -> bool {
    text.is_empty() || is_word(text, |byte| byte.is_ascii_alphanumeric(), b"-_.")
}

pub fn is_label_key(text: &str) -> bool {
    let (prefix, name) = text.split_once('/').map_or((None, text), |(prefix, name)| (Some(prefix), name));
    let is_domain = |domain: &str| domain.len() <= 253 && domain.split('.').all(is_dns_label);
    prefix.is_none_or(is_domain) && !name.is_empty() && is_label_value(name)
}
