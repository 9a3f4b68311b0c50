//! The certificate in the Secret that a webhook's backend mounts.

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::{Value, json};

use crate::fixtures::Fixture;
use crate::program::Run;

const CASE: &str = "cases/foresight/serving-certificate-wrong-name";
const HOST: &str = "gate.gate.svc";

type Authority = CertifiedIssuer<'static, KeyPair>;

fn authority_named(name: &str) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params
}

fn authority(name: &str) -> Authority {
    CertifiedIssuer::self_signed(authority_named(name), KeyPair::generate().unwrap()).unwrap()
}

fn issue(authority: &Authority, host: &str, adjust: impl FnOnce(&mut CertificateParams)) -> String {
    let mut params = CertificateParams::new([host.to_owned()]).unwrap();
    adjust(&mut params);
    params.signed_by(&KeyPair::generate().unwrap(), authority).unwrap().pem()
}

/// The case with another bundle and other entries in its Secret. Of two objects with one name, the later counts.
fn cluster(bundle: &str, entries: Value, more: &str) -> Fixture {
    let secret = json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "gate-tls", "namespace": "gate"}, "stringData": entries,
    });
    let start = "apiVersion: admissionregistration.k8s.io/v1\n";
    Fixture::named(CASE)
        .replacing("    caBundle: ", &format!("    caBundle: '{}' # ", BASE64_STANDARD.encode(bundle)))
        .replacing(start, &format!("{secret}\n---\n{more}\n---\n{start}"))
}

fn severities(run: Run) -> String {
    run.column("findings", "severity").join(" ")
}

#[test]
fn a_certificate_for_the_old_namespace_is_named_with_its_secret() {
    Fixture::named(CASE).run("check").says(1, "secret/gate-tls").says(1, "not for gate.gate.svc");
}

#[test]
fn a_mounted_certificate_is_an_error_only_when_it_is_evidently_the_one_that_fails() {
    let (trusted, namesake) = (authority("ca"), authority("ca"));
    let intermediate =
        CertifiedIssuer::signed_by(authority_named("middle"), KeyPair::generate().unwrap(), &trusted).unwrap();
    let sound = issue(&trusted, HOST, |_| ());
    let until = |year, month, day| issue(&trusted, HOST, |it| it.not_after = rcgen::date_time_ymd(year, month, day));
    let only_common_name = issue(&trusted, HOST, |it| {
        it.subject_alt_names.clear();
        it.distinguished_name.push(DnType::CommonName, HOST);
    });
    let for_clients =
        issue(&namesake, HOST, |it| it.extended_key_usages = vec![rcgen::ExtendedKeyUsagePurpose::ClientAuth]);
    let below = issue(&intermediate, HOST, |_| ());
    for (what, entries, expected) in [
        ("sound", json!({"tls.crt": sound, "ca.crt": trusted.pem()}), ""),
        ("a wildcard", json!({"tls.crt": issue(&trusted, "*.gate.svc", |_| ())}), ""),
        ("with its intermediate", json!({"tls.crt": below.clone() + &intermediate.pem()}), ""),
        ("without it", json!({"tls.crt": below}), "error"),
        ("expired", json!({"cert.pem": until(2026, 12, 1)}), "error"),
        ("expiring", json!({"tls.crt": until(2026, 12, 28)}), "warning"),
        ("expired, beside a sound one", json!({"old.crt": until(2020, 1, 1), "tls.crt": sound}), ""),
        ("another authority of that name", json!({"tls.crt": issue(&namesake, HOST, |_| ())}), "error"),
        ("only a common name", json!({"tls.crt": only_common_name}), "error"),
        ("for a Service that is gone", json!({"tls.crt": issue(&trusted, "old.gate.svc", |_| ())}), "warning"),
        ("for something else", json!({"tls.crt": issue(&trusted, "db.example.com", |_| ())}), ""),
        ("for clients", json!({"tls.crt": for_clients}), ""),
        ("only an authority", json!({"ca.crt": namesake.pem()}), ""),
        ("no certificate", json!({"tls.crt": "-----BEGIN CERTIFICATE-----\nAAAA"}), ""),
    ] {
        assert_eq!(severities(cluster(&trusted.pem(), entries, "").run("check -o json")), expected, "{what}");
    }
    let own = issue(&namesake, HOST, |_| ());
    assert_eq!(severities(cluster(&own, json!({"tls.crt": own}), "").run("check -o json")), "");
}

#[test]
fn a_snapshot_gives_the_same_finding_and_holds_neither_key_nor_certificate() {
    let (trusted, namesake) = (authority("ca"), authority("ca"));
    let (key, certificate) = (KeyPair::generate().unwrap().serialize_pem(), issue(&namesake, HOST, |_| ()));
    let entries = json!({"tls.pem": certificate.clone() + &key, "tls.key": key, "ca.crt": namesake.pem()});
    let fixture = cluster(&trusted.pem(), entries, "");
    let saved = fixture.run("snapshot").exits(0).json().to_string();
    for pem in [&key, &certificate] {
        assert!(!saved.contains(pem.lines().nth(2).unwrap()));
    }
    fixture.folder().write("saved.json", saved);
    fixture.folder().run("check -f saved.json").says(1, "is not signed by a valid authority");
}

#[test]
fn an_empty_bundle_leads_to_its_injector() {
    let injector =
        "{apiVersion: apps/v1, kind: Deployment, metadata: {name: cert-manager-cainjector, namespace: gate, uid: i},
        spec: {replicas: 0, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}}}}";
    let annotated = "uid: w, annotations: {cert-manager.io/inject-ca-from-secret: gate/ca},";
    let run = cluster("", json!({}), injector).replacing("uid: w,", annotated).run("check -o wide");
    run.says(1, "cert-manager-cainjector (gate), has no ready pod").says(1, "secret/ca (gate), which does not exist");
}

#[test]
fn an_aggregated_api_is_down_on_a_certificate_that_it_verifies() {
    let trusted = authority("ca");
    let entries = json!({"tls.crt": issue(&authority("other"), HOST, |_| ())});
    for (verification, expected) in [
        (format!("caBundle: {}", BASE64_STANDARD.encode(trusted.pem())), "error"),
        ("insecureSkipTLSVerify: true".to_owned(), ""),
    ] {
        let api = format!(
            "{{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {{name: v1.gate.example.com, uid: a}},
              spec: {{service: {{namespace: gate, name: gate}}, {verification}}}}}"
        );
        let run = cluster(&trusted.pem(), entries.clone(), &api).run("check -o json --rule apiservice-unavailable");
        assert_eq!(severities(run), expected);
    }
}

#[test]
fn webhooks_shows_when_the_mounted_certificate_expires() {
    let trusted = authority("ca");
    let served = issue(&trusted, HOST, |it| it.not_after = rcgen::date_time_ymd(2099, 1, 2));
    let list =
        cluster(&trusted.pem(), json!({"tls.crt": served, "ca.crt": trusted.pem()}), "").run("webhooks list -o json");
    assert_eq!(list.json()["webhooks"][0]["certificate"]["servingExpires"], "2099-01-02T00:00:00Z");
}
