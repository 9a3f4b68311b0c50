//! A replica's certificates. Each has an authority of its own, whose key is dropped once it has signed, and the
//! webhook's `caBundle` holds the authorities of all replicas. So no key leaves its process, and no Secret is needed.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair};
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;

/// Allows for an API server whose clock is behind.
const BACKDATED: Duration = Duration::from_secs(3600);
/// Every start adds one, so a crash loop must not fill the bundle. A live replica that is pushed out adds itself again.
const MAX_AUTHORITIES: usize = 16;
const PEM_END: &str = "-----END CERTIFICATE-----";

pub struct Certificate {
    /// As PEM.
    pub authority: String,
    pub tls: Arc<ServerConfig>,
    pub issued: Timestamp,
}

impl Certificate {
    pub fn issue(host: &str, now: Timestamp, lifetime: Duration) -> Result<Certificate> {
        let dated = |mut params: CertificateParams, name: String| {
            let since_epoch = now.as_duration().unsigned_abs();
            params.not_before = rcgen::date_time_ymd(1970, 1, 1) + since_epoch.saturating_sub(BACKDATED);
            params.not_after = rcgen::date_time_ymd(1970, 1, 1) + (since_epoch + lifetime);
            params.distinguished_name.push(DnType::CommonName, name);
            params
        };
        let mut params = dated(CertificateParams::default(), format!("extguard guard authority {now}"));
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        let authority = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;

        let mut params = dated(CertificateParams::new([host.to_owned()])?, "extguard guard".into());
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let key = KeyPair::generate()?;
        let chain = vec![params.signed_by(&key, &authority)?.der().clone()];
        #[expect(deprecated, reason = "ring is the project's only provider")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let builder = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let tls = builder
            .with_no_client_auth()
            .with_single_cert(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into())?;
        Ok(Certificate { authority: authority.pem(), tls: Arc::new(tls), issued: now })
    }
}

/// A `caBundle` with these authorities added, and without what has expired or is no certificate.
pub fn bundle_with<'a>(bundle: &str, own: impl IntoIterator<Item = &'a str>, now: Timestamp) -> String {
    let text = String::from_utf8(BASE64_STANDARD.decode(bundle).unwrap_or_default()).unwrap_or_default();
    let is_valid = |block: &&str| {
        let pem = x509_parser::pem::parse_x509_pem(block.as_bytes()).ok();
        pem.is_some_and(|(_, pem)| {
            pem.parse_x509().is_ok_and(|each| each.validity().not_after.timestamp() > now.as_second())
        })
    };
    let mut blocks: Vec<&str> = text.split_inclusive(PEM_END).map(str::trim).filter(is_valid).collect();
    for authority in own {
        if !blocks.contains(&authority.trim()) {
            blocks.push(authority.trim());
        }
    }
    let newest = blocks.iter().skip(blocks.len().saturating_sub(MAX_AUTHORITIES));
    BASE64_STANDARD.encode(newest.flat_map(|block| [block, "\n"]).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::now;

    const DAY: Duration = Duration::from_secs(24 * 3600);

    fn authority(issued: Timestamp) -> String {
        Certificate::issue("extguard.extguard-system.svc", issued, DAY).unwrap().authority
    }

    fn decoded(bundle: &str) -> String {
        String::from_utf8(BASE64_STANDARD.decode(bundle).unwrap()).unwrap()
    }

    #[test]
    fn replicas_agree_on_a_bundle_that_holds_both_and_nothing_expired() {
        let (old, first, second) = (authority(now() - 2 * DAY), authority(now()), authority(now()));
        let bundle = BASE64_STANDARD.encode(format!("{old}rubbish"));
        let bundle = bundle_with(&bundle_with(&bundle, [&*first], now()), [&*second], now());
        assert_eq!(decoded(&bundle), format!("{first}{second}"));
        assert_eq!(bundle_with(&bundle, [&*first], now()), bundle);
        assert_eq!(decoded(&bundle_with("not base64", [&*first], now())), first);
    }

    #[test]
    fn a_crash_loop_does_not_grow_the_bundle_for_ever() {
        let bundle = (0..40).fold(String::new(), |bundle, _| bundle_with(&bundle, [&*authority(now())], now()));
        assert_eq!(decoded(&bundle).matches(PEM_END).count(), MAX_AUTHORITIES);
    }
}
