//! ECDSA on the curve P-521, which Go has and ring lacks: for a client's key, a server's and an authority's.

use std::sync::LazyLock;

use p521::ecdsa::signature::Signer as _;
use p521::ecdsa::signature::hazmat::PrehashVerifier;
use p521::ecdsa::{Signature, VerifyingKey};
use rustls::crypto::WebPkiSupportedAlgorithms;
use rustls::pki_types::{
    AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, alg_id,
};
use rustls::sign::{Signer, SigningKey, public_key_to_spki};
use rustls::{SignatureAlgorithm, SignatureScheme};
use sha2::{Digest, Sha256, Sha384, Sha512};

const SCHEME: SignatureScheme = SignatureScheme::ECDSA_NISTP521_SHA512;

/// Those of ring, and those of P-521.
#[expect(deprecated, reason = "ring is the project's only provider")]
pub static ALGORITHMS: LazyLock<WebPkiSupportedAlgorithms> = LazyLock::new(|| {
    const IN_CERTIFICATES: &[&dyn SignatureVerificationAlgorithm] = &[&With::Sha256, &With::Sha384, &With::Sha512];
    const IN_HANDSHAKES: &[&dyn SignatureVerificationAlgorithm] = &[&With::Sha512];
    let ring = rustls::crypto::ring::default_provider().signature_verification_algorithms;
    WebPkiSupportedAlgorithms {
        all: [ring.all, IN_CERTIFICATES].concat().leak(),
        mapping: [ring.mapping, &[(SCHEME, IN_HANDSHAKES)]].concat().leak(),
    }
});

/// The digest that a signature was made with.
#[derive(Debug)]
enum With {
    Sha256,
    Sha384,
    Sha512,
}

impl SignatureVerificationAlgorithm for With {
    fn verify_signature(&self, public_key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), InvalidSignature> {
        let digest = match self {
            With::Sha256 => Sha256::digest(message).to_vec(),
            With::Sha384 => Sha384::digest(message).to_vec(),
            With::Sha512 => Sha512::digest(message).to_vec(),
        };
        let key = VerifyingKey::from_sec1_bytes(public_key).map_err(|_| InvalidSignature)?;
        let signature = Signature::from_der(signature).map_err(|_| InvalidSignature)?;
        key.verify_prehash(&digest, &signature).map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::ECDSA_P521
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        match self {
            With::Sha256 => alg_id::ECDSA_SHA256,
            With::Sha384 => alg_id::ECDSA_SHA384,
            With::Sha512 => alg_id::ECDSA_SHA512,
        }
    }
}

/// A client's private key.
#[derive(Clone, Debug)]
pub struct Key(p521::ecdsa::SigningKey);

impl Key {
    /// From PKCS #8 or SEC 1. `None` for a key of another sort.
    pub fn from_der(der: &[u8]) -> Option<Key> {
        Some(Key(p521::SecretKey::from_der(der).ok()?.into()))
    }
}

impl SigningKey for Key {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        if offered.contains(&SCHEME) { Some(Box::new(self.clone())) } else { None }
    }

    fn public_key(&self) -> Option<SubjectPublicKeyInfoDer<'_>> {
        Some(public_key_to_spki(&alg_id::ECDSA_P521, self.0.verifying_key().to_sec1_point(false)))
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        SignatureAlgorithm::ECDSA
    }
}

impl Signer for Key {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rustls::Error> {
        let signature: Signature =
            self.0.try_sign(message).map_err(|error| rustls::Error::General(error.to_string()))?;
        Ok(signature.to_der().as_bytes().to_vec())
    }

    fn scheme(&self) -> SignatureScheme {
        SCHEME
    }
}
