//! TLS that accepts what the controller's Go client accepts, and says in plain words what it does not.

use std::error::Error;
use std::io;
use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{AlertDescription, CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_rustls::TlsConnector;
use url::Url;

use super::route::Stream;
use super::{Failure, Stage};

/// A client certificate and its key.
pub struct Identity {
    chain: Vec<CertificateDer<'static>>,
    key: PrivateKeyDer<'static>,
}

impl Identity {
    pub fn load(certificate: &Path, key: &Path) -> anyhow::Result<Identity> {
        let unreadable = |what: &str, path: &Path| format!("no {what} can be read from {}", path.display());
        let chain = CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let chain = chain.with_context(|| unreadable("certificate", certificate))?;
        anyhow::ensure!(!chain.is_empty(), unreadable("certificate", certificate));
        // The parser's error can quote a line of the key.
        Ok(Identity { chain, key: PrivateKeyDer::from_pem_file(key).ok().with_context(|| unreadable("key", key))? })
    }
}

pub struct Client {
    connector: TlsConnector,
    name: ServerName<'static>,
    has_bundle: bool,
}

impl Client {
    /// A bundle replaces the system's roots. The server name is the URL's host, however that is reached.
    pub fn new(bundle: &[u8], identity: Option<&Identity>, url: &Url) -> Result<Client, Failure> {
        let failed = |error: rustls::Error| Stage::Access.failed(format!("could not set up TLS: {error}"));
        #[expect(deprecated, reason = "ring is the project's only provider")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let verifier: Arc<dyn ServerCertVerifier> = if bundle.is_empty() {
            Arc::new(rustls_platform_verifier::Verifier::new(Arc::clone(&provider)).map_err(failed)?)
        } else {
            Arc::new(Bundle::parse(bundle, Arc::clone(&provider))?)
        };
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let builder = builder.map_err(failed)?.dangerous().with_custom_certificate_verifier(verifier);
        let config = match identity {
            Some(Identity { chain, key }) => {
                builder.with_client_auth_cert(chain.clone(), key.clone_key()).map_err(failed)?
            }
            None => builder.with_no_client_auth(),
        };
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']).to_owned();
        let name = ServerName::try_from(host).map_err(|_| Stage::Config.failed("the host is not a valid name"))?;
        Ok(Client { connector: Arc::new(config).into(), name, has_bundle: !bundle.is_empty() })
    }

    pub async fn connect(&self, stream: Box<dyn Stream>) -> Result<impl Stream + use<>, Failure> {
        self.connector.connect(self.name.clone(), stream).await.map_err(|error| match tls_error(&error) {
            Some(rustls::Error::InvalidCertificate(problem)) => Stage::Certificate.failed(self.describe(problem)),
            _ => broken("the TLS handshake failed", &error),
        })
    }

    fn describe(&self, problem: &CertificateError) -> String {
        match problem {
            CertificateError::UnknownIssuer | CertificateError::BadSignature if self.has_bundle => {
                "the server's certificate is not signed by a valid CA of the caBundle".into()
            }
            CertificateError::UnknownIssuer => "there is no caBundle, and the system trusts no issuer of it".into(),
            CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. } => {
                format!("the server's certificate is not valid for the name {}", self.name.to_str())
            }
            CertificateError::ExpiredContext { not_after, .. } => {
                format!("the server's certificate expired at {}", date(*not_after))
            }
            CertificateError::NotValidYetContext { not_before, .. } => {
                format!("the server's certificate is not valid before {}", date(*not_before))
            }
            other => format!("the server's certificate is refused: {other}"),
        }
    }
}

/// A connection that broke. In TLS 1.3 a server refuses a client's certificate only after the handshake.
pub fn broken(what: &str, error: &(dyn Error + 'static)) -> Failure {
    use AlertDescription::{BadCertificate, CertificateExpired, CertificateRequired, UnknownCA};
    if let Some(rustls::Error::AlertReceived(BadCertificate | CertificateExpired | CertificateRequired | UnknownCA)) =
        tls_error(error)
    {
        let advice = "give the controller's with --extension-client-cert and --extension-client-key";
        return Stage::Certificate.failed(format!("the server wants a client certificate that it trusts: {advice}"));
    }
    let cause = std::iter::successors(Some(error), |error| Error::source(*error)).last().unwrap_or(error);
    Stage::Connection.failed(format!("{what}: {cause}"))
}

fn tls_error<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a rustls::Error> {
    let mut causes = std::iter::successors(Some(error), |error| Error::source(*error));
    causes.find_map(|cause| cause.downcast_ref::<io::Error>()?.get_ref()?.downcast_ref())
}

fn date(time: UnixTime) -> jiff::Timestamp {
    jiff::Timestamp::from_second(time.as_secs().try_into().unwrap_or_default()).unwrap_or_default()
}

/// Go differs from webpki twice: it trusts no expired root, and it accepts a root as the server's own certificate.
#[derive(Debug)]
struct Bundle {
    roots: Vec<CertificateDer<'static>>,
    chains: Arc<WebPkiServerVerifier>,
}

impl Bundle {
    fn parse(pem: &[u8], provider: Arc<rustls::crypto::CryptoProvider>) -> Result<Bundle, Failure> {
        let is_valid = |root: &CertificateDer| {
            x509_parser::parse_x509_certificate(root).ok().map(|(_, parsed)| parsed.validity().is_valid())
        };
        let mut roots: Vec<_> = CertificateDer::pem_slice_iter(pem).map_while(Result::ok).collect();
        let problem = match roots.iter().any(|root| is_valid(root).is_some()) {
            true => "every certificate of the caBundle has expired, or is not valid yet",
            false => "the caBundle holds no PEM certificate",
        };
        roots.retain(|root| is_valid(root) == Some(true));
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.iter().cloned());
        let chains = WebPkiServerVerifier::builder_with_provider(store.into(), provider).build();
        Ok(Bundle { roots, chains: chains.map_err(|_| Stage::Certificate.failed(problem))? })
    }
}

impl ServerCertVerifier for Bundle {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.roots.iter().any(|root| root == certificate) {
            verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
            return Ok(ServerCertVerified::assertion());
        }
        self.chains.verify_server_cert(certificate, intermediates, name, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}
