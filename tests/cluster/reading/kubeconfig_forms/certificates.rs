//! Keys and certificates of the sorts that rcgen cannot make, and those that a client must not trust.

use std::fs;
use std::process::Command;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, date_time_ymd};

/// The servers' certificates, each for the name `NAME.test`. Each is also shown for `not-NAME.test`.
const SERVERS: [&str; 8] = ["p521", "leaf", "self", "expired", "forged", "orphan", "clients-only", "intermediate"];

/// OpenSSL 3.2 and later need a flag for X.509 version 1, which earlier ones lack.
const SCRIPT: &str = r#"
curve() { openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:$2 -out $1.key; }
sign() { openssl req -new -key $1.key -subj $2 | openssl x509 -req -CA $3.crt -CAkey $3.key -days 2 -out $1.crt "${@:4}"; }
server() { sign $1 /CN=$1 $2 -extfile <(echo -e "subjectAltName=DNS:$1.test\nbasicConstraints=CA:FALSE\n$3") "${@:4}"; }
client() { sign $1 /CN=$1/O=system:masters ca -extfile <(echo extendedKeyUsage=clientAuth); }

curve ca P-521; openssl req -x509 -key ca.key -subj /CN=ca -days 2 -out ca.crt
curve p521 P-521; server p521 ca '' -sha512
curve leaf P-256; server leaf ca
curve forged P-256; server forged leaf
curve clients-only P-256; server clients-only ca extendedKeyUsage=clientAuth
curve middle P-384; sign middle /CN=middle ca -extfile <(echo basicConstraints=CA:TRUE)
curve intermediate P-256; server intermediate middle; cat middle.crt >>intermediate.crt
curve self P-256; openssl req -x509 -key self.key -subj /CN=self -addext subjectAltName=DNS:self.test -days 2 -out self.crt

curve user-p521 P-521; client user-p521
openssl ecparam -name secp521r1 -genkey -out user-sec1.key; client user-sec1
openssl genpkey -algorithm ed25519 -out user-ed25519.key; client user-ed25519
openssl genrsa -traditional -out user-v1.key 2048
subject=/CN=admin/O=system:masters
openssl req -x509v1 -key user-v1.key -subj $subject -CA ca.crt -CAkey ca.key -out user-v1.crt || sign user-v1 $subject ca
openssl x509 -in user-v1.crt -text | grep 'Version: 1'
"#;

/// A folder of files `NAME.crt` and `NAME.key`.
pub struct Certificates(tempfile::TempDir);

impl Certificates {
    pub fn generate() -> Certificates {
        let certificates = Certificates(tempfile::tempdir().unwrap());
        let made = Command::new("bash").args(["-ec", SCRIPT]).current_dir(certificates.0.path()).output().unwrap();
        assert!(made.status.success(), "this test needs OpenSSL 3: {}", String::from_utf8_lossy(&made.stderr));
        certificates.add_expired();
        certificates
    }

    /// A server's certificate that has expired, and a sound one whose authority has.
    fn add_expired(&self) {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "expired-ca");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.not_after = date_time_ymd(2020, 1, 1);
        let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        fs::write(self.path("expired-ca.crt"), authority.pem()).unwrap();
        for (name, last_year) in [("expired", 2020), ("orphan", 2200)] {
            let mut params = CertificateParams::new([format!("{name}.test")]).unwrap();
            params.not_after = date_time_ymd(last_year, 1, 1);
            let key = KeyPair::generate().unwrap();
            fs::write(self.path(&format!("{name}.crt")), params.signed_by(&key, &authority).unwrap().pem()).unwrap();
            fs::write(self.path(&format!("{name}.key")), key.serialize_pem()).unwrap();
        }
    }

    pub fn path(&self, file: &str) -> String {
        self.0.path().join(file).display().to_string()
    }

    pub fn text(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    /// They make the API server take these clients, and show each of these servers to whoever asks for its name.
    pub fn api_server_flags(&self) -> Vec<String> {
        let mut flags = vec![format!("--client-ca-file={}", self.path("ca.crt"))];
        for name in SERVERS {
            let stem = self.path(name);
            flags.push(format!("--tls-sni-cert-key={stem}.crt,{stem}.key:{name}.test,not-{name}.test"));
        }
        flags
    }
}
