//! TLS that presents the client certificates which kubectl presents, and trusts no server that kubectl would not.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SigningKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_rustls::TlsConnector;
use x509_parser::certificate::X509Certificate;
use x509_parser::parse_x509_certificate;
use x509_parser::x509::X509Version;

use super::kubeconfig::{ClusterEntry, Pem};
use super::p521_keys::{self, ALGORITHMS};

/// Decides whether a server is the one that the kubeconfig means.
#[derive(Clone)]
pub struct Trust {
    verifier: Arc<dyn ServerCertVerifier>,
    /// The authority's certificates as they were read, for a credential plugin that asks for them.
    pub bundle: Option<Vec<u8>>,
}

impl Trust {
    pub fn of(cluster: &ClusterEntry) -> Result<Trust> {
        let Some(authority) = &cluster.authority else {
            if cluster.skips_verification {
                return Ok(Trust { verifier: Arc::new(Verifier::Skipped), bundle: None });
            }
            let system = rustls_platform_verifier::Verifier::new(provider());
            let system = system.context("the kubeconfig names no certificate authority, and the system has none")?;
            return Ok(Trust { verifier: Arc::new(system), bundle: None });
        };
        if cluster.skips_verification {
            bail!("a certificate authority and insecure-skip-tls-verify exclude each other");
        }
        let bundle = authority.read("certificate authority")?;
        let trusted = certificates(&bundle);
        if trusted.is_empty() {
            bail!("the certificate authority holds no PEM certificate");
        }
        let file = match authority {
            Pem::File(path) if path.is_file() => Some(path.clone()),
            _ => None,
        };
        Ok(Trust { verifier: Arc::new(Verifier::Bundle { trusted, file }), bundle: Some(bundle) })
    }

    pub fn connector(&self, identity: Option<Arc<CertifiedKey>>) -> Result<TlsConnector> {
        let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::clone(&self.verifier));
        let config = match identity {
            Some(identity) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity))),
            None => builder.with_no_client_auth(),
        };
        Ok(Arc::new(config).into())
    }
}

/// A client certificate with its key, from PEM. Judging the certificate is left to the server: rustls would refuse one
/// of X.509 version 1, as MicroK8s issues them.
pub fn identity(certificate: &[u8], key: &[u8]) -> Result<Arc<CertifiedKey>> {
    let chain = certificates(certificate);
    let own = chain.first().and_then(parse).context("the client certificate holds no PEM certificate")?;
    // The parser's error can quote a line of the key.
    let key = PrivateKeyDer::from_pem_slice(key).ok().context("the client key holds no unencrypted PEM key")?;
    let key: Arc<dyn SigningKey> = match provider().key_provider.load_private_key(key.clone_key()) {
        Ok(key) => key,
        Err(_) => Arc::new(p521_keys::Key::from_der(key.secret_der()).context(
            "the client key is none of RSA with 2048 to 4096 bits, ECDSA on P-256, P-384 or P-521, and Ed25519",
        )?),
    };
    if key.public_key().is_some_and(|public| public.as_ref() != own.public_key().raw) {
        bail!("the client key does not belong to the client certificate");
    }
    Ok(Arc::new(CertifiedKey::new(chain, key)))
}

#[expect(deprecated, reason = "ring is the project's only provider")]
fn provider() -> Arc<CryptoProvider> {
    let ring = rustls::crypto::ring::default_provider();
    Arc::new(CryptoProvider { signature_verification_algorithms: *ALGORITHMS, ..ring })
}

/// As Go does, this passes over whatever else the text holds.
fn certificates(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem).filter_map(Result::ok).filter(|each| parse(each).is_some()).collect()
}

fn parse<'a>(certificate: &'a CertificateDer<'_>) -> Option<X509Certificate<'a>> {
    parse_x509_certificate(certificate).ok().map(|(_, parsed)| parsed)
}

#[derive(Debug)]
enum Verifier {
    /// The file is read again for each handshake, since the operator may outlive the cluster's authority.
    Bundle { trusted: Vec<CertificateDer<'static>>, file: Option<PathBuf> },
    /// The user has asked for this with `insecure-skip-tls-verify`.
    Skipped,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Verifier::Bundle { trusted, file } = self else { return Ok(ServerCertVerified::assertion()) };
        let mut current = certificates(&file.as_ref().and_then(|file| std::fs::read(file).ok()).unwrap_or_default());
        if current.is_empty() {
            current.clone_from(trusted);
        }
        let parsed = ParsedCertificate::try_from(certificate)?;
        if current.iter().any(|each| each == certificate) {
            verify_pinned(certificate)?;
        } else {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(current.into_iter().filter(may_issue));
            verify_server_cert_signed_by_trust_anchor(&parsed, &roots, intermediates, now, ALGORITHMS.all)?;
        }
        verify_server_name(&parsed, name)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        match self {
            Verifier::Bundle { .. } => {
                rustls::crypto::verify_tls12_signature(message, certificate, signed, &ALGORITHMS)
            }
            Verifier::Skipped => Ok(HandshakeSignatureValid::assertion()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        match self {
            Verifier::Bundle { .. } => {
                rustls::crypto::verify_tls13_signature(message, certificate, signed, &ALGORITHMS)
            }
            Verifier::Skipped => Ok(HandshakeSignatureValid::assertion()),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        ALGORITHMS.supported_schemes()
    }
}

/// A server's own certificate may stand in the bundle. It then needs no issuer, but must still be good for a server.
fn verify_pinned(certificate: &CertificateDer) -> Result<(), CertificateError> {
    let parsed = parse(certificate).ok_or(CertificateError::BadEncoding)?;
    if !parsed.validity().is_valid() {
        return Err(CertificateError::Expired);
    }
    match parsed.extended_key_usage() {
        Ok(None) => Ok(()),
        Ok(Some(usage)) if usage.value.server_auth || usage.value.any => Ok(()),
        _ => Err(CertificateError::InvalidPurpose),
    }
}

/// rustls would take any certificate of the bundle for an issuer, be it expired or a pinned server's. Go does not.
fn may_issue(certificate: &CertificateDer) -> bool {
    let Some(parsed) = parse(certificate) else { return false };
    let may_sign = parsed.key_usage().is_ok_and(|usage| usage.is_none_or(|usage| usage.value.key_cert_sign()));
    parsed.validity().is_valid() && may_sign && (parsed.is_ca() || parsed.version() == X509Version::V1)
}
