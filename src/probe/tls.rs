//! TLS that accepts what the controller's Go client accepts, and says in plain words what it does not.

use std::error::Error;
use std::io;
use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WantsClientCert, WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    AlertDescription, CertificateError, ClientConfig, ConfigBuilder, DigitallySignedStruct, RootCertStore,
    SignatureScheme,
};
use tokio::io::AsyncWriteExt;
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
        let provider = provider();
        let verifier: Arc<dyn ServerCertVerifier> = if bundle.is_empty() {
            Arc::new(rustls_platform_verifier::Verifier::new(Arc::clone(&provider)).map_err(not_set_up)?)
        } else {
            Arc::new(Verifier::of_bundle(bundle, Arc::clone(&provider))?)
        };
        let builder = builder(provider, verifier)?;
        let config = match identity {
            Some(Identity { chain, key }) => {
                builder.with_client_auth_cert(chain.clone(), key.clone_key()).map_err(not_set_up)?
            }
            None => builder.with_no_client_auth(),
        };
        let name = server_name(url.host_str().unwrap_or_default())?;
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

/// The certificates that a server shows, as DER. The caller judges them, and the connection is closed unused.
pub async fn presented_chain(stream: Box<dyn Stream>, host: &str) -> Result<Vec<Vec<u8>>, Failure> {
    let provider = provider();
    let verifier = Verifier { trust: Trust::LeftToCaller, algorithms: provider.signature_verification_algorithms };
    let config = builder(provider, Arc::new(verifier))?.with_no_client_auth();
    let connection = TlsConnector::from(Arc::new(config)).connect(server_name(host)?, stream).await;
    let mut connection = connection.map_err(|error| match tls_error(&error) {
        // Go may well speak what rustls does not.
        Some(error) if !matches!(error, rustls::Error::InvalidMessage(_)) => Stage::Access.failed(error),
        _ => broken("the TLS handshake failed", &error),
    })?;
    let chain = connection.get_ref().1.peer_certificates().unwrap_or_default().iter().map(|it| it.to_vec()).collect();
    let _ = connection.shutdown().await;
    Ok(chain)
}

#[expect(deprecated, reason = "ring is the project's only provider")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn builder(
    provider: Arc<CryptoProvider>,
    verifier: Arc<dyn ServerCertVerifier>,
) -> Result<ConfigBuilder<ClientConfig, WantsClientCert>, Failure> {
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    Ok(builder.map_err(not_set_up)?.dangerous().with_custom_certificate_verifier(verifier))
}

fn not_set_up(error: rustls::Error) -> Failure {
    Stage::Access.failed(format!("could not set up TLS: {error}"))
}

fn server_name(host: &str) -> Result<ServerName<'static>, Failure> {
    let host = host.trim_matches(['[', ']']).to_owned();
    ServerName::try_from(host).map_err(|_| Stage::Config.failed("the host is not a valid name"))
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

#[derive(Debug)]
struct Verifier {
    trust: Trust,
    algorithms: WebPkiSupportedAlgorithms,
}

#[derive(Debug)]
enum Trust {
    /// Go differs from webpki twice: it trusts no expired root, and it accepts a root as the server's own certificate.
    Bundle { roots: Vec<CertificateDer<'static>>, chains: Arc<WebPkiServerVerifier> },
    /// Only for a connection over which nothing is sent.
    LeftToCaller,
}

impl Verifier {
    fn of_bundle(pem: &[u8], provider: Arc<CryptoProvider>) -> Result<Verifier, Failure> {
        let algorithms = provider.signature_verification_algorithms;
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
        let chains = chains.map_err(|_| Stage::Certificate.failed(problem))?;
        Ok(Verifier { trust: Trust::Bundle { roots, chains }, algorithms })
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Trust::Bundle { roots, chains } = &self.trust else { return Ok(ServerCertVerified::assertion()) };
        if roots.iter().any(|root| root == certificate) {
            verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
            return Ok(ServerCertVerified::assertion());
        }
        chains.verify_server_cert(certificate, intermediates, name, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        rustls::crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        rustls::crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
