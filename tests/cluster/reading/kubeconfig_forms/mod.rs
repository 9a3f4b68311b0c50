//! Many forms of a kubeconfig, each given to real kubectl and to the program. Either both connect, or neither does.

mod certificates;
mod proxy;

use std::fs;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::lab::{Lab, Options, Run, text};
use certificates::Certificates;

/// Whether both must connect, or both be refused.
#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Connects,
    Refused,
}
use Verdict::{Connects, Refused};

struct Comparison<'a> {
    lab: &'a Lab,
    certificates: &'a Certificates,
    token: String,
    disagreements: Vec<String>,
}

impl Comparison<'_> {
    /// The administrator's kubeconfig, with fields of its cluster and of its user replaced. A null removes one.
    fn kubeconfig(&self, cluster: Value, user: Value) -> Value {
        let mut own_cluster =
            json!({"server": self.lab.server(), "certificate-authority-data": self.lab.ca().bundle()});
        let mut own_user = json!({"token": self.token});
        json_patch::merge(&mut own_cluster, &cluster);
        json_patch::merge(&mut own_user, &user);
        json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "own",
            "contexts": [{"name": "own", "context": {"cluster": "own", "user": "own"}}],
            "clusters": [{"name": "own", "cluster": own_cluster}], "users": [{"name": "own", "user": own_user}],
        })
    }

    fn cluster(&mut self, verdict: Verdict, form: &str, fields: Value) {
        self.file(verdict, form, self.kubeconfig(fields, json!({})).to_string());
    }

    fn user(&mut self, verdict: Verdict, form: &str, fields: Value) {
        self.file(verdict, form, self.kubeconfig(json!({}), fields).to_string());
    }

    /// Asks for the certificate of `server`, and trusts only the file `trusted`.
    fn server(&mut self, verdict: Verdict, form: &str, server: &str, trusted: &str) {
        let fields = json!({
            "tls-server-name": format!("{server}.test"),
            "certificate-authority": self.certificates.path(trusted), "certificate-authority-data": null,
        });
        self.cluster(verdict, form, fields);
    }

    fn client(&mut self, verdict: Verdict, form: &str, certificate: &str, key: &str) {
        let (certificate, key) = (self.certificates.path(certificate), self.certificates.path(key));
        self.user(verdict, form, json!({"token": null, "client-certificate": certificate, "client-key": key}));
    }

    fn flags(&mut self, verdict: Verdict, flags: &str) {
        let content = self.kubeconfig(json!({}), json!({})).to_string();
        self.compare(verdict, flags, content.as_bytes(), flags, &[]);
    }

    fn file(&mut self, verdict: Verdict, form: &str, content: impl AsRef<[u8]>) {
        self.compare(verdict, form, content.as_ref(), "", &[]);
    }

    fn compare(&mut self, verdict: Verdict, form: &str, content: &[u8], flags: &str, variables: &[(&str, &str)]) {
        let file = self.lab.write("forms/config", content);
        let run = |mut command: Command| {
            command.env("KUBECONFIG", &file).envs(variables.iter().copied());
            Run::of(command)
        };
        let kubectl = run(self.lab.tool_command("kubectl", format!("get --raw /api/v1/namespaces/default {flags}")));
        let own = run(self.lab.command(format!("roles list {flags}")));
        let statuses = if verdict == Connects { (0, 0) } else { (1, 2) };
        if (kubectl.code, own.code) != statuses || own.stderr.contains(&self.token) {
            let told = |run: &Run| format!("{} {}", run.code, run.stderr.trim());
            self.disagreements.push(format!("{form}\n  kubectl: {}\n  extguard: {}", told(&kubectl), told(&own)));
        }
    }
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn whatever_kubectl_connects_with_connects_and_no_other_server_is_trusted() {
    let certificates = Certificates::generate();
    let api_server_flags = certificates.api_server_flags();
    let lab = Lab::with(Options { controllers: false, node: false, api_server_flags, ..Options::default() });
    // The server compresses only large answers.
    lab.create(
        "/api/v1/namespaces",
        &json!({"metadata": {"name": "large", "annotations": {"a": "b".repeat(200_000)}}}),
    );
    let administrator: Value = serde_json::from_slice(&fs::read(lab.kubeconfig()).unwrap()).unwrap();
    let token = text(&administrator["users"][0]["user"]["token"]).to_owned();

    let mut both = Comparison { lab: &lab, certificates: &certificates, token, disagreements: Vec::new() };
    files(&mut both);
    clusters(&mut both);
    servers(&mut both);
    users(&mut both);
    plugins(&mut both);
    proxies(&mut both);
    assert!(both.disagreements.is_empty(), "{}", both.disagreements.join("\n"));
}

fn files(both: &mut Comparison) {
    let plain = both.kubeconfig(json!({}), json!({}));
    let yaml = serde_saphyr::to_string(&plain).unwrap();
    let windows = format!("\u{feff}{}", yaml.replace('\n', "\r\n"));
    both.file(Connects, "a BOM and CRLF", &windows);
    both.file(Connects, "UTF-16", windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>());
    both.file(Connects, "JSON indented with tabs", format!("{plain:#}").replace("  ", "\t"));
    both.file(Connects, "a key given twice", format!("current-context: other\n{yaml}"));
    both.file(Connects, "null lists", format!("{yaml}preferences: null\nextensions: null\n"));

    let mut odd = plain.clone();
    let unused = [
        ("contexts", json!({"name": "x", "context": {"namespace": "a"}})),
        ("contexts", json!({"name": "y", "context": null})),
        (
            "clusters",
            json!({"name": "x", "cluster": {"certificate-authority": "absent", "extensions": [{"name": "e"}]}}),
        ),
        ("clusters", json!({"cluster": {}})),
        ("users", json!({"name": "x", "user": {"auth-provider": {"name": "gcp", "config": null}}})),
        ("users", json!({"name": "y", "user": {"exec": {"env": null, "args": null, "interactiveMode": ""}}})),
    ];
    for (list, entry) in unused {
        odd[list].as_array_mut().unwrap().push(entry);
    }
    both.file(Connects, "broken entries that are not in use", odd.to_string());
    both.flags(Connects, "--kubeconfig '' --context '' --user '' --cluster '' --server '' --token '' --as ''");
    both.flags(Refused, "--context x");
}

fn clusters(both: &mut Comparison) {
    let (bundle, server) = (both.lab.ca().bundle(), both.lab.server().to_owned());
    let lines: Vec<&str> = bundle.as_bytes().chunks(76).map(|line| str::from_utf8(line).unwrap()).collect();
    both.cluster(Connects, "wrapped base64", json!({"certificate-authority-data": lines.join("\r\n") + "\n"}));
    let empty = json!({"tls-server-name": "", "proxy-url": "", "certificate-authority": ""});
    both.cluster(Connects, "empty fields of a cluster", empty);
    let junk = "text\n-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
    let mixed = BASE64_STANDARD.encode(format!("{junk}{}", both.lab.ca().pem()));
    both.cluster(Connects, "a damaged certificate in the bundle", json!({"certificate-authority-data": mixed}));
    both.cluster(Connects, "a final slash", json!({"server": format!("{server}/")}));
    both.cluster(Connects, "compression", json!({"disable-compression": false}));
    both.cluster(
        Connects,
        "no verification",
        json!({"certificate-authority-data": null, "insecure-skip-tls-verify": true}),
    );
    both.flags(Connects, "--insecure-skip-tls-verify");
    both.cluster(Refused, "an authority and no verification", json!({"insecure-skip-tls-verify": true}));
    both.cluster(Refused, "an empty authority", json!({"certificate-authority-data": ""}));
    both.cluster(
        Refused,
        "only junk as the authority",
        json!({"certificate-authority-data": BASE64_STANDARD.encode(junk)}),
    );
    both.cluster(Refused, "another name", json!({"tls-server-name": "other.test"}));
}

fn servers(both: &mut Comparison) {
    both.server(Connects, "P-521 for the server and its authority", "p521", "ca.crt");
    both.server(Connects, "an intermediate authority", "intermediate", "ca.crt");
    both.server(Connects, "a pinned intermediate authority", "intermediate", "middle.crt");
    both.server(Connects, "a pinned leaf", "leaf", "leaf.crt");
    both.server(Connects, "a pinned leaf that calls itself an authority", "self", "self.crt");
    both.server(Refused, "another authority", "leaf", "self.crt");
    both.server(Refused, "a pinned leaf of the same authority", "p521", "leaf.crt");
    both.server(Refused, "a certificate that a pinned leaf has signed", "forged", "leaf.crt");
    both.server(Refused, "a pinned leaf that has expired", "expired", "expired.crt");
    both.server(Refused, "a pinned leaf that is for clients", "clients-only", "clients-only.crt");
    both.server(Refused, "an authority that has expired", "orphan", "expired-ca.crt");
    both.server(Refused, "a pinned leaf under another name", "not-leaf", "leaf.crt");
}

fn users(both: &mut Comparison) {
    both.client(Connects, "X.509 version 1", "user-v1.crt", "user-v1.key");
    both.client(Connects, "a P-521 key", "user-p521.crt", "user-p521.key");
    both.client(Connects, "a P-521 key after its parameters", "user-sec1.crt", "user-sec1.key");
    both.client(Connects, "an Ed25519 key", "user-ed25519.crt", "user-ed25519.key");
    both.client(Refused, "another certificate's key", "user-p521.crt", "user-sec1.key");
    let pair = BASE64_STANDARD.encode(both.certificates.text("user-v1.key") + &both.certificates.text("user-v1.crt"));
    let fields = json!({"token": "", "client-certificate-data": pair, "client-key-data": pair});
    both.user(Connects, "certificate and key in one text", fields);

    let empty = json!({
        "client-certificate-data": "", "client-key-data": "", "client-certificate": "", "client-key": "",
        "username": "", "password": "", "tokenFile": "", "as": "",
    });
    both.user(Connects, "empty fields of a user", empty);
    both.user(Connects, "a key without a certificate", json!({"client-key-data": pair}));
    both.lab.write("forms/token", format!("{}\r\n", both.token));
    both.user(Connects, "a token file beside a stale token", json!({"token": "stale", "tokenFile": "token"}));
    both.user(Connects, "a token beside a missing token file", json!({"tokenFile": "absent"}));
    both.user(Refused, "a token that ends in a carriage return", json!({"token": format!("{}\r", both.token)}));
    let other =
        json!({"as": "josé", "as-groups": ["system:masters", "équipe"], "as-user-extra": {"a.test/b c": ["é"]}});
    both.user(Connects, "impersonation with accents", other);
    both.flags(Connects, "--as josé --as-group system:masters");
    both.flags(Refused, "--as-group system:masters");
}

fn plugins(both: &mut Comparison) {
    let version = "client.authentication.k8s.io/v1beta1";
    let prints = |status: Value| json!({"apiVersion": version, "kind": "ExecCredential", "status": status}).to_string();
    let token = prints(json!({"token": both.token, "clientCertificateData": "", "expirationTimestamp": null}));
    let (certificate, key) = (both.certificates.text("user-v1.crt"), both.certificates.text("user-v1.key"));
    let pair = prints(json!({"token": "", "clientCertificateData": certificate, "clientKeyData": key}));
    let plugin = |script: &str, printed: &str| {
        json!({
            "apiVersion": version, "command": "sh", "args": ["-ec", format!("{script}; printf %s \"$OUT\""), "sh", ""],
            "env": [{"name": "OUT", "value": printed}, {"name": "EMPTY", "value": ""}], "provideClusterInfo": true,
        })
    };
    let checks = r#"[ $# = 1 ]; [ "${EMPTY+set}" ]; echo "$KUBERNETES_EXEC_INFO" | grep -q certificate-authority-data"#;
    both.user(Connects, "a plugin with empty values", json!({"token": "", "exec": plugin(checks, &token)}));
    both.user(Connects, "a plugin that gives a certificate", json!({"token": null, "exec": plugin("true", &pair)}));
    both.user(
        Refused,
        "a plugin that gives nothing",
        json!({"token": null, "exec": plugin("true", &prints(json!({})))}),
    );
    both.user(Connects, "a failing plugin beside a token", json!({"exec": plugin("false", "")}));
    let (certificate, key) = (BASE64_STANDARD.encode(certificate), BASE64_STANDARD.encode(key));
    let fields = json!({"token": null, "client-certificate-data": certificate, "client-key-data": key, "exec": plugin("false", "")});
    both.user(Connects, "a failing plugin beside a certificate", fields);
}

/// The host `leaf.test` is never looked up: only the proxy knows the way to it.
fn proxies(both: &mut Comparison) {
    let (address, user) = (proxy::start(both.lab), proxy::USER);
    let authority = BASE64_STANDARD.encode(both.certificates.text("ca.crt"));
    let behind = |proxy: &str| json!({"server": "https://leaf.test", "certificate-authority-data": authority, "proxy-url": proxy});
    both.cluster(Connects, "an HTTP proxy", behind(&format!("http://{user}@{address}")));
    both.cluster(Connects, "a SOCKS proxy", behind(&format!("socks5://{user}@{address}")));
    both.cluster(Refused, "a proxy that wants a password", behind(&format!("http://{address}")));

    let remote = both.kubeconfig(behind(""), json!({})).to_string();
    let local = both.kubeconfig(json!({}), json!({})).to_string();
    let proxy = format!("{user}@{address}");
    for list in
        ["localhost,", ",, <local>, 10.*, a/b, 10.0.0.0/99, ::1, [::1]:80, é", ".leaf.test,leaf.test:80,eaf.test"]
    {
        both.compare(Connects, list, remote.as_bytes(), "", &[("https_proxy", &proxy), ("NO_PROXY", list)]);
    }
    let dead = format!("http://{}:1", both.lab.address());
    let variables = [("HTTPS_PROXY", dead.as_str()), ("NO_PROXY", "localhost,")];
    both.compare(Connects, "no proxy for this machine", local.as_bytes(), "", &variables);
}
