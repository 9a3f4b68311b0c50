//! `extensions probe`, against real TLS servers.

use std::collections::HashMap;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use serde_json::{Value, json};

use super::kubelet::Kubelet;
use super::server::{Answer, Server, handler};
use super::{Fleet, HOOK_API};
use crate::lab::{Authority, Identity, Lab, Run, items, text};

const SAVE: &[(&str, &str)] = &[("save", "BeforeClusterDelete")];

fn serve(lab: &Lab, identity: &Identity) -> Server {
    Server::start(lab.address(), identity.server_config(), HashMap::new())
}

fn valid(lab: &Lab) -> Identity {
    lab.ca().issue(&[&lab.address().to_string()])
}

/// Asserts how one config fared: `expected` is the start of its error and a further part of it, or empty for success.
#[track_caller]
fn fares(run: &Run, name: &str, (stage, part): (&str, &str)) -> Value {
    let report = run.json();
    let probe = items(&report["probes"]).iter().find(|probe| probe["name"] == name).unwrap_or_else(|| panic!("{run}"));
    let error = text(&probe["error"]);
    assert!(probe["ok"] == stage.is_empty() && error.starts_with(stage) && error.contains(part), "{probe}");
    probe.clone()
}

const WELL: (&str, &str) = ("", "");

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn every_answer_is_judged_as_the_controller_judges_it() {
    let one = |rest: Value| Answer::offering(json!([handler("h", rest)]));
    let fixed = |status: &str, body: &str| Answer::Fixed(status.into(), body.into());
    let shouted = json!({"STATUS": "Success", "extra": 1, "Handlers": [{"Name": "h", "RequestHook": {"APIVersion": HOOK_API, "Hook": "GeneratePatches"}}]});
    let cases = [
        ("no-handlers", Answer::body(r#"{"status":"Success","handlers":null} trailing"#), WELL),
        ("other-case", Answer::body(shouted), WELL),
        ("stated", one(json!({"timeoutSeconds": 30, "failurePolicy": "Ignore"})), WELL),
        ("zero", one(json!({"timeoutSeconds": 0})), WELL),
        ("failure", Answer::body(json!({"status": "Failure", "message": "not today"})), ("status", "not today")),
        ("no-status", Answer::body("{}"), ("status", "\"\"")),
        ("http-500", fixed("500 Internal Server Error", "boom"), ("status", "500 Internal Server Error: \"boom\"")),
        ("http-204", fixed("204 No Content", ""), ("status", "204")),
        ("redirect", fixed("307 Temporary Redirect\r\nlocation: /followed", ""), ("status", "not followed")),
        ("html", Answer::body("<html>"), ("content", "not a Discovery response")),
        ("empty", Answer::body(""), ("content", "empty")),
        ("list", Answer::body(r#"["Success"]"#), ("content", "expected an object")),
        ("wrong-type", one(json!({"timeoutSeconds": "5"})), ("content", "invalid type")),
        (
            "twice",
            Answer::offering(json!([handler("h", json!({})), handler("h", json!({}))])),
            ("content", "duplicate name"),
        ),
        ("bad-name", one(json!({"name": "A.b"})), ("content", "\"A.b\" is not valid")),
        ("slow", one(json!({"timeoutSeconds": 31})), ("content", "31 must be between 0 and 30")),
        ("negative", one(json!({"timeoutSeconds": -1})), ("content", "-1 must be between")),
        ("policy", one(json!({"failurePolicy": "ignore"})), ("content", "must equal")),
        ("lunch", one(json!({"requestHook": {"hook": "BeforeLunch"}})), ("content", "BeforeLunch is not in the")),
        ("version", one(json!({"requestHook": {"apiVersion": "a/b/c"}})), ("content", "a/b/c")),
        ("endless", Answer::Endless, ("content", "larger than")),
    ];
    let fleet = Fleet::on(Lab::api_only());
    let lab = &fleet.lab;
    let answers = cases.iter().map(|(name, answer, _)| (name.to_string(), answer.clone()));
    let server = Server::start(
        lab.address(),
        valid(lab).server_config(),
        answers.chain([("hang".into(), Answer::Hang)]).collect(),
    );
    let add = |name: &str, path: &str| {
        fleet.config(name, json!({"url": server.url(path), "caBundle": lab.ca().bundle()}), SAVE)
    };
    cases.iter().for_each(|(name, ..)| add(name, name));
    add("usual", "usual//x/?a=b");

    for quiet in ["check", "extensions list", "extensions describe", "extensions hooks"] {
        assert!(lab.extguard(quiet).code < 2);
    }
    assert_eq!(server.requests(), [""; 0], "only a probe may call an extension");

    let run = lab.extguard("extensions probe -o json --probe-timeout 3m").exits(1);
    cases.iter().for_each(|(name, _, expected)| drop(fares(&run, name, *expected)));
    let usual = fares(&run, "usual", WELL);
    let registered =
        json!({"name": "save.usual", "hook": "BeforeClusterDelete", "timeoutSeconds": 10, "failurePolicy": "Fail"});
    assert_eq!((&usual["handlers"], &usual["differences"]), (&json!([registered]), &json!([])));
    assert_eq!(fares(&run, "zero", WELL)["handlers"][0]["timeoutSeconds"], 10);
    let stated = fares(&run, "stated", WELL);
    assert_eq!((&stated["handlers"][0]["failurePolicy"], items(&stated["differences"]).len()), (&json!("Ignore"), 2));

    let requests = server.requests();
    assert_eq!(requests.len(), cases.len() + 1, "one request each, and no redirect followed");
    let body = format!(r#"{{"kind":"DiscoveryRequest","apiVersion":"{HOOK_API}"}}"#);
    assert!(requests.iter().all(|request| request.contains("/discovery?") && request.ends_with(&body)));
    let line = format!("POST /usual/x/{HOOK_API}/discovery?a=b&timeout=10s HTTP/1.1");
    assert!(requests.iter().any(|request| request.starts_with(&line)), "{requests:?}");

    add("hang", "hang");
    let run = lab.extguard("extensions probe hang -o json --probe-timeout 2s").exits(1);
    fares(&run, "hang", ("connection", "timed out"));
    lab.extguard("extensions probe usual").exits(0).says("as in status.handlers");
    assert_eq!(lab.writes(), []);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn certificates_are_verified_as_the_controller_verifies_them() {
    let fleet = Fleet::on(Lab::api_only());
    let lab = &fleet.lab;
    let (host, bundle) = (lab.address().to_string(), lab.ca().bundle());
    let good = serve(lab, &valid(lab));
    let misnamed = serve(lab, &lab.ca().issue(&["other.example"]));
    let expired = serve(lab, &lab.ca().issue_with(&[&host], |it| it.not_after = rcgen::date_time_ymd(2020, 1, 1)));
    // As `openssl req -x509` makes them: the server's certificate is its own CA.
    let (mut params, key) =
        (rcgen::CertificateParams::new([host.clone()]).unwrap(), rcgen::KeyPair::generate().unwrap());
    params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    let own = Identity { certificate: params.self_signed(&key).unwrap().pem(), key: key.serialize_pem() };
    let self_signed = serve(lab, &own);
    let (stranger, encode) = (Authority::generate().bundle(), |text: &str| BASE64_STANDARD.encode(text));
    let cases = [
        ("good", good.url(""), bundle.clone(), WELL),
        ("self-signed", self_signed.url(""), encode(&own.certificate), WELL),
        ("wrong-ca", good.url(""), stranger.clone(), ("certificate", "not signed by")),
        ("wrong-name", misnamed.url(""), bundle.clone(), ("certificate", "not valid for the name")),
        ("expired", expired.url(""), bundle.clone(), ("certificate", "expired at 2020-01-01")),
        ("no-pem", good.url(""), encode("\n"), ("certificate", "no PEM")),
        ("refused", format!("https://{host}:1"), bundle.clone(), ("connection", "refused")),
        ("plain", format!("http://{}", good.listener.address), bundle.clone(), ("config", "https")),
        ("injected", good.url(""), stranger, WELL),
        ("secret-gone", good.url(""), bundle.clone(), ("certificate", "does not exist")),
    ];
    cases.iter().for_each(|(name, url, ca, _)| fleet.config(name, json!({"url": url, "caBundle": ca}), SAVE));
    lab.create("/api/v1/namespaces/fleet/secrets", &json!({"metadata": {"name": "ca"}, "data": {"ca.crt": bundle}}));
    for (name, secret) in [("injected", "fleet/ca"), ("secret-gone", "fleet/gone")] {
        let annotations = json!({"runtime.cluster.x-k8s.io/inject-ca-from-secret": secret});
        lab.patch(&fleet.config_path(name), &json!({"metadata": {"annotations": annotations}}));
    }
    let run = lab.extguard("extensions probe -o json --probe-timeout 3m").exits(1);
    cases.iter().for_each(|(name, .., expected)| drop(fares(&run, name, *expected)));
    assert!(misnamed.requests().is_empty() && expired.requests().is_empty());

    let guarded = Server::start(lab.address(), wanting_a_client_certificate(lab), HashMap::new());
    fleet.config("guarded", json!({"url": guarded.url(""), "caBundle": bundle}), SAVE);
    fares(&lab.extguard("extensions probe guarded -o json"), "guarded", ("certificate", "client certificate"));
    let client = lab.ca().issue(&["controller"]);
    let (certificate, key) = (lab.write("client.crt", client.certificate), lab.write("client.key", client.key));
    lab.extguard(format!(
        "extensions probe guarded --extension-client-cert {certificate} --extension-client-key {key}"
    ))
    .exits(0);
}

fn wanting_a_client_certificate(lab: &Lab) -> Arc<ServerConfig> {
    let (usual, mut roots) = (valid(lab).server_config(), RootCertStore::empty());
    roots.add(CertificateDer::from_pem_slice(lab.ca().pem().as_bytes()).unwrap()).unwrap();
    let provider = usual.crypto_provider().clone();
    let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build().unwrap();
    let builder = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
    Arc::new(builder.with_client_cert_verifier(verifier).with_cert_resolver(usual.cert_resolver.clone()))
}

/// A Deployment `hooks` in `fleet`, whose port `tls` is `port`, and a Service for each name.
pub fn backend(lab: &Lab, port: u16, services: &[&str]) {
    let mut manifests = format!(
        "
apiVersion: apps/v1
kind: Deployment
metadata: {{name: hooks, namespace: fleet}}
spec:
  selector: {{matchLabels: {{app: hooks}}}}
  template:
    metadata: {{labels: {{app: hooks}}}}
    spec: {{containers: [{{name: main, image: hooks, ports: [{{name: tls, containerPort: {port}}}]}}]}}"
    );
    for name in services {
        manifests += &format!(
            "
---
apiVersion: v1
kind: Service
metadata: {{name: {name}, namespace: fleet}}
spec:
  selector: {{app: hooks}}
  ports: [{{name: a, port: 9443, targetPort: tls}}, {{name: b, port: 9444, targetPort: 1}}]"
        );
    }
    lab.apply(&manifests);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_service_is_probed_through_the_api_server_under_the_controllers_server_name() {
    let fleet = Fleet::on(Lab::start());
    let lab = &fleet.lab;
    let answers = [("hang".into(), Answer::Hang), ("endless".into(), Answer::Endless)].into();
    let server = Server::start(lab.address(), lab.ca().issue(&["hooks.fleet.svc"]).server_config(), answers);
    let (kubelet, port) = (Kubelet::start(lab), server.listener.address.port());
    backend(lab, port, &["hooks", "alias"]);
    let add = |name: &str, service: &str, port: u16, ca: String| {
        let service = json!({"namespace": "fleet", "name": service, "port": port, "path": format!("/{name}")});
        fleet.config(name, json!({"service": service, "caBundle": ca}), SAVE);
    };
    let cases = [
        ("good", "hooks", 9443, WELL),
        ("wrong-name", "alias", 9443, ("certificate", "not valid for the name alias.fleet.svc")),
        ("endless", "hooks", 9443, ("content", "larger than")),
        ("closed", "hooks", 9444, ("connection", "connection refused")),
        ("no-port", "hooks", 9445, ("connection", "has no port 9445")),
        ("no-service", "gone", 9443, ("connection", "does not exist")),
    ];
    cases.iter().for_each(|(name, service, port, _)| add(name, service, *port, lab.ca().bundle()));
    add("wrong-ca", "hooks", 9443, Authority::generate().bundle());
    let run = lab.extguard("extensions probe -o json --probe-timeout 3m").exits(1);
    cases.iter().for_each(|(name, .., expected)| drop(fares(&run, name, *expected)));
    fares(&run, "wrong-ca", ("certificate", "not signed by"));
    let pod = fares(&run, "good", WELL)["pod"].clone();
    assert!(
        kubelet.forwards().contains(&format!("/portForward/fleet/{}?port={port}", text(&pod))),
        "{:?}",
        kubelet.forwards()
    );
    assert!(server.requests().iter().all(|request| request.contains("host: hooks.fleet.svc:9443")));

    add("hang", "hooks", 9443, lab.ca().bundle());
    fares(&lab.extguard("extensions probe hang -o json --probe-timeout 5s"), "hang", ("connection", "timed out"));

    // At the cluster IP, the lab's own backend answers: it has the right certificate, and is no extension.
    let (forwards, mut inside) = (kubelet.forwards().len(), lab.command("extensions probe good -o json"));
    inside.env("KUBERNETES_SERVICE_HOST", lab.address().to_string());
    assert!(Run::of(inside).json()["probes"][0]["pod"].is_null());
    assert_eq!(kubelet.forwards().len(), forwards);
    assert_eq!(lab.backend_calls("fleet", "hooks"), 1);

    let rules = json!([{"apiGroups": ["", "runtime.cluster.x-k8s.io"], "resources": ["services", "pods", "extensionconfigs"], "verbs": ["get", "list"]}]);
    let viewer = fleet.user("viewer", rules);
    fares(&lab.extguard_as(&viewer, "extensions probe good -o json").exits(1), "good", ("access", "port-forward"));

    lab.kubectl("scale deployment/hooks -n fleet --replicas=0");
    lab.wait_until("the pod is gone", || lab.list("/api/v1/namespaces/fleet/pods").is_empty());
    fares(&lab.extguard("extensions probe good -o json"), "good", ("connection", "no ready pod"));
}
