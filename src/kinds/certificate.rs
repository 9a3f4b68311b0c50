//! What is known of a public X.509 certificate. No private key is ever parsed.
//!
//! A Secret's body holds these in its `certificates` field, which the intake makes. The certificate itself stays in
//! memory; a snapshot has only the other facts.

use std::net::IpAddr;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use memchr::memmem;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use x509_parser::certificate::X509Certificate;
use x509_parser::extensions::{GeneralName, ParsedExtension};
use x509_parser::parse_x509_certificate;
use x509_parser::pem::Pem;
use x509_parser::public_key::PublicKey;

use crate::model::{Depth, Object, Truth};

/// Ends the iterator over PEM blocks on a damaged one.
const MAX_BLOCKS: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Certificate {
    pub fingerprint: String,
    /// Its DNS names and IP addresses.
    pub hosts: Vec<String>,
    pub common_name: String,
    pub not_before: Timestamp,
    pub not_after: Timestamp,
    pub is_authority: bool,
    /// Whether its extended key usage leaves servers out.
    pub is_not_for_servers: bool,
    /// This and the next four are digests.
    subject: String,
    issuer: String,
    public_key_digest: String,
    subject_key_id: Option<String>,
    authority_key_id: Option<String>,
    /// The digest of the public key that was seen to verify it.
    signer: Option<String>,
    /// Base64. The redactor withholds a field of this name.
    public_der: String,
}

/// The certificates under one key of a Secret, the server's own first.
pub type Chain = Vec<Certificate>;

impl Certificate {
    /// Like the API server, this skips what is no certificate.
    pub fn from_pem(text: &[u8]) -> impl Iterator<Item = Certificate> {
        let blocks = Pem::iter_from_buffer(text).take(MAX_BLOCKS).flatten();
        blocks.filter(|block| block.label == "CERTIFICATE").filter_map(|block| Certificate::from_der(&block.contents))
    }

    pub fn from_der(der: &[u8]) -> Option<Certificate> {
        let (_, parsed) = parse_x509_certificate(der).ok()?;
        let time = |seconds: i64| Timestamp::from_second(seconds).unwrap_or(Timestamp::MAX);
        let common_name = parsed.subject().iter_common_name().next().and_then(|name| name.as_str().ok());
        let mut certificate = Certificate {
            fingerprint: digest(der),
            common_name: common_name.unwrap_or_default().to_owned(),
            not_before: time(parsed.validity().not_before.timestamp()),
            not_after: time(parsed.validity().not_after.timestamp()),
            is_authority: parsed.is_ca(),
            subject: digest(parsed.subject().as_raw()),
            issuer: digest(parsed.issuer().as_raw()),
            public_key_digest: digest(parsed.public_key().raw),
            public_der: BASE64_STANDARD.encode(der),
            ..Certificate::default()
        };
        for extension in parsed.extensions() {
            match extension.parsed_extension() {
                ParsedExtension::SubjectAlternativeName(names) => {
                    certificate.hosts = names.general_names.iter().filter_map(host).collect();
                }
                ParsedExtension::ExtendedKeyUsage(usage) => {
                    certificate.is_not_for_servers = !usage.any && !usage.server_auth;
                }
                ParsedExtension::SubjectKeyIdentifier(id) => certificate.subject_key_id = Some(digest(id.0)),
                ParsedExtension::AuthorityKeyIdentifier(authority) => {
                    certificate.authority_key_id = authority.key_identifier.as_ref().map(|id| digest(id.0));
                }
                _ => {}
            }
        }
        Some(certificate)
    }

    /// `None` when only the Secret's metadata was read.
    pub fn in_secret(secret: &Object) -> Option<Vec<Chain>> {
        if secret.depth == Depth::Metadata {
            return None;
        }
        let chains = secret.json().get("certificates").and_then(|chains| Vec::deserialize(chains).ok());
        Some(chains.unwrap_or_default())
    }

    pub fn is_valid_at(&self, time: Timestamp) -> bool {
        (self.not_before..=self.not_after).contains(&time)
    }

    /// As Go decides it: the common name does not count, and `*` stands for the first label only.
    pub fn is_for(&self, host: &str) -> bool {
        let parent = host.split_once('.').map(|(_, parent)| parent);
        self.hosts.iter().any(|name| match name.strip_prefix("*.") {
            Some(rest) => parent.is_some_and(|parent| parent.eq_ignore_ascii_case(rest)),
            None => name.trim_end_matches('.').eq_ignore_ascii_case(host),
        })
    }

    pub fn is_signed_by(&self, authority: &Certificate) -> Truth {
        if self.issuer != authority.subject {
            return Truth::False;
        }
        match &self.signer {
            Some(signer) => Truth::from(*signer == authority.public_key_digest),
            None => self.verify(authority).map_or(Truth::Unknown, Truth::from),
        }
    }

    /// A strong hint and no proof: an authority may be issued again with the same key under another identifier.
    pub fn names_another_key_than(&self, authority: &Certificate) -> bool {
        matches!((&self.authority_key_id, &authority.subject_key_id), (Some(named), Some(held)) if named != held)
    }

    /// Notes which of these signed it, so that a snapshot can tell that without the signature.
    pub fn note_signer(&mut self, authorities: &[Certificate]) {
        let signer = authorities.iter().find(|authority| self.is_signed_by(authority) == Truth::True);
        self.signer = signer.map(|authority| authority.public_key_digest.clone());
    }

    fn verify(&self, authority: &Certificate) -> Option<bool> {
        let own = BASE64_STANDARD.decode(&self.public_der).ok()?;
        let other = BASE64_STANDARD.decode(&authority.public_der).ok()?;
        verify(&parse_x509_certificate(&own).ok()?.1, &parse_x509_certificate(&other).ok()?.1)
    }
}

/// `None` for an algorithm that ring lacks. A path validator would not do here: it refuses much that Go accepts.
fn verify(certificate: &X509Certificate, authority: &X509Certificate) -> Option<bool> {
    let (signed, key) = (certificate.tbs_certificate.as_ref(), authority.public_key());
    if matches!(key.parsed(), Ok(PublicKey::RSA(rsa)) if !(2048..=8192).contains(&rsa.key_size())) {
        return None;
    }
    #[expect(deprecated, reason = "ring is the project's only provider")]
    let algorithms = rustls::crypto::ring::default_provider().signature_verification_algorithms.all;
    let algorithm = algorithms.iter().find(|each| {
        memmem::find(signed, &each.signature_alg_id()).is_some()
            && memmem::find(key.raw, &each.public_key_alg_id()).is_some()
    })?;
    Some(algorithm.verify_signature(&key.subject_public_key.data, signed, &certificate.signature_value.data).is_ok())
}

fn host(name: &GeneralName) -> Option<String> {
    match *name {
        GeneralName::DNSName(name) => Some(name.to_owned()),
        GeneralName::IPAddress(bytes) => {
            let short = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
            Some(short.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()?.to_canonical().to_string())
        }
        _ => None,
    }
}

fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().take(16).map(|byte| format!("{byte:02x}")).collect()
}
