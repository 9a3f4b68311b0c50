//! Whether a `caBundle` can verify any server.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde_json::Value;

use super::Endpoint;
use crate::kinds::Certificate;
use crate::model::Json;

const SHORTEST_CERTIFICATE: usize = 256;
const WEEK_SECONDS: i64 = 7 * 24 * 3600;

/// The authorities that a `caBundle` names.
#[derive(Debug)]
pub enum Bundle {
    /// The system's roots are used.
    Empty,
    Unreadable,
    /// Whoever collected the dump has written over it, so nothing is known of it.
    Masked,
    Valid(Vec<Certificate>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    Empty,
    Unreadable,
    Expired(Timestamp),
    NotYetValid(Timestamp),
    /// Still works.
    Expiring(Timestamp),
}

impl Bundle {
    /// For the `clientConfig` of a kind that has no view.
    pub fn of(config: &Value) -> Bundle {
        Bundle::decode(config.text("caBundle").unwrap_or_default())
    }

    pub fn decode(ca_bundle: &str) -> Bundle {
        let encoded: String = ca_bundle.split_ascii_whitespace().collect();
        let Ok(text) = BASE64_STANDARD.decode(encoded) else { return Bundle::Unreadable };
        if text.trim_ascii().is_empty() {
            return Bundle::Empty;
        }
        // The mask is as long as the certificate was, which tells it from a short placeholder.
        if text.len() >= SHORTEST_CERTIFICATE && text.iter().all(|byte| *byte == b'x') {
            return Bundle::Masked;
        }
        let authorities: Vec<Certificate> = Certificate::from_pem(&text).collect();
        if authorities.is_empty() { Bundle::Unreadable } else { Bundle::Valid(authorities) }
    }

    pub fn authorities(&self) -> &[Certificate] {
        match self {
            Bundle::Valid(authorities) => authorities,
            Bundle::Empty | Bundle::Unreadable | Bundle::Masked => &[],
        }
    }

    /// `observed` is false for a manifest, whose bundle is often filled in at run time.
    pub fn flaw(&self, endpoint: &Endpoint, observed: bool, now: Timestamp) -> Option<Flaw> {
        let authorities = match self {
            // No public authority signs for a Service's name, but one may for a URL's.
            Bundle::Empty => return (observed && matches!(endpoint, Endpoint::Service { .. })).then_some(Flaw::Empty),
            Bundle::Unreadable => return Some(Flaw::Unreadable),
            Bundle::Masked => return None,
            Bundle::Valid(authorities) => authorities,
        };
        let latest = authorities.iter().max_by_key(|authority| authority.not_after)?;
        match Flaw::of_dates(latest, now) {
            // An older one bridges the time until the latest is valid.
            Some(Flaw::NotYetValid(_)) if authorities.iter().any(|authority| authority.is_valid_at(now)) => None,
            flaw => flaw,
        }
    }
}

impl Flaw {
    pub(super) fn of_dates(certificate: &Certificate, now: Timestamp) -> Option<Flaw> {
        let (from, until) = (certificate.not_before, certificate.not_after);
        if until < now {
            return Some(Flaw::Expired(until));
        }
        if now < from {
            return Some(Flaw::NotYetValid(from));
        }
        // A short-lived certificate is near its end all the time, so its last tenth counts, and at most a week.
        let margin = ((until.as_second() - from.as_second()) / 10).min(WEEK_SECONDS);
        (until.as_second() - now.as_second() < margin).then_some(Flaw::Expiring(until))
    }

    pub fn fails_now(self) -> bool {
        !matches!(self, Flaw::Expiring(_))
    }
}

/// What is said of the bundle: "expired on …".
impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Flaw::Empty => f.write_str("is empty"),
            Flaw::Unreadable => f.write_str("holds no certificate"),
            Flaw::Expired(time) => write!(f, "expired on {time}"),
            Flaw::NotYetValid(time) => write!(f, "is not valid before {time}"),
            Flaw::Expiring(time) => write!(f, "expires on {time}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;

    use super::*;

    #[test]
    fn an_authority_is_expiring_in_its_last_tenth_and_at_most_its_last_week() {
        let now = crate::fixture::now();
        let day = |days: i64| now + SignedDuration::from_hours(24 * days);
        let url = Endpoint::Url { host: "a.example".into(), port: 443 };
        let flaw = |from: i64, until: i64| {
            let mut authority = Certificate::default();
            (authority.not_before, authority.not_after) = (day(from), day(until));
            Bundle::Valid(vec![authority]).flaw(&url, true, now)
        };
        assert_eq!(flaw(-360, 5), Some(Flaw::Expiring(day(5))));
        assert_eq!((flaw(-360, 8), flaw(-1, 1)), (None, None));
        assert_eq!(flaw(1, 9), Some(Flaw::NotYetValid(day(1))));
        assert_eq!(Bundle::Empty.flaw(&url, true, now), None);
    }
}
